"""The command line, spectrum_sense.py."""
