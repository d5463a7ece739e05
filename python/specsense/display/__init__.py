"""Renders spectrograms and tracks for the terminal, plot files and the Qt display."""
