"""Live radios: Pluto control, frequency sweeps, and the GNU Radio drivers in `drivers`."""
