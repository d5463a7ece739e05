"""Reproduces the experiments of Ozturk, Erden and Guvenc (ITU J-FET 2(5), 2021) on synthetic links."""
