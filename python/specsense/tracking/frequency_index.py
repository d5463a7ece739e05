"""Looks up tracks by frequency, in a time that does not depend on the tracks at other frequencies."""

from collections import defaultdict

from ..intervals import Interval

_BUCKET_HZ = 2e6


def _get_buckets(span_hz: Interval) -> range:
    return range(int(span_hz[0] // _BUCKET_HZ), int(span_hz[1] // _BUCKET_HZ) + 1)


class FrequencyIndex:
    def __init__(self) -> None:
        self._ids_by_bucket: dict[int, set[int]] = defaultdict(set)
        self._buckets_by_id: dict[int, range] = {}
        self._spans_hz: dict[int, Interval] = {}

    def set_span(self, track_id: int, span_hz: Interval) -> None:
        if (buckets := _get_buckets(span_hz)) != self._buckets_by_id.get(track_id):
            self.remove_id(track_id)
            self._buckets_by_id[track_id] = buckets
            for bucket in buckets:
                self._ids_by_bucket[bucket].add(track_id)
        self._spans_hz[track_id] = span_hz

    def remove_id(self, track_id: int) -> None:
        self._spans_hz.pop(track_id, None)
        for bucket in self._buckets_by_id.pop(track_id, ()):
            self._ids_by_bucket[bucket].remove(track_id)
            if not self._ids_by_bucket[bucket]:
                del self._ids_by_bucket[bucket]

    def find_ids(self, span_hz: Interval) -> list[int]:
        """Return, in ascending order, the ids whose span overlaps `span_hz`."""
        ids = set().union(*(self._ids_by_bucket.get(bucket, ()) for bucket in _get_buckets(span_hz)))
        (low_hz, high_hz), spans_hz = span_hz, self._spans_hz
        return sorted(each for each in ids if spans_hz[each][0] < high_hz and spans_hz[each][1] > low_hz)
