"""Selects a track's edges from those that its detections support, so that one outlier cannot set them."""

from dataclasses import dataclass
from functools import reduce

from ..intervals import compute_iou
from .config import TrackerConfig
from .extent import Extent, merge_extents


@dataclass
class _Cluster:
    extent: Extent
    detection_count: int


class ExtentVotes:
    def __init__(self, config: TrackerConfig) -> None:
        self._config = config
        self._clusters: list[_Cluster] = []

    def _is_same_cluster(self, first: Extent, second: Extent) -> bool:
        if first.band.cut or second.band.cut:  # the parts from several sweep steps form one estimate
            return True
        return compute_iou(first.band.span_hz, second.band.span_hz) > self._config.min_same_edges_iou

    def add_extent(self, extent: Extent, label: str) -> Extent:
        """Return the best of the estimates that have enough detections."""
        config = self._config
        cluster = next((each for each in self._clusters if self._is_same_cluster(each.extent, extent)), None)
        if cluster:
            cluster.extent = merge_extents(cluster.extent, extent, label, config)
            cluster.detection_count += 1
        else:
            self._clusters[config.max_edge_estimate_count - 1 :] = [_Cluster(extent, 1)]
        self._clusters.sort(key=lambda each: -each.detection_count)
        min_count = config.min_edge_support_fraction * self._clusters[0].detection_count
        supported = (each.extent for each in self._clusters if each.detection_count > min_count)
        return reduce(lambda first, second: merge_extents(first, second, label, config), supported)
