"""Signal detection: the segmentation network, and the extraction of bands from its scores."""
