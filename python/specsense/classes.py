"""The segmenter's classes, in the order of its output channels."""

CLASSES = ("Noise", "NR", "LTE", "Unknown")
NOISE, NR, LTE, UNKNOWN = range(len(CLASSES))
CARRIER_LABELS = ("NR", "LTE")
# Okabe and Ito's palette, which remains distinguishable with color vision deficiency.
CLASS_COLORS = ("#000000", "#56B4E9", "#E69F00", "#CC79A7")
