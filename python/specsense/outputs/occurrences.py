"""The sample ranges in which each track is present: one per SigMF annotation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..geometry import FRAME_S, ROW_S
from ..intervals import Interval, compute_overlap
from ..recordings.sigmf_writer import GENERATOR, Fields, make_annotation
from ..report import Band, Report, Track


@dataclass(frozen=True)
class OccurrenceConfig:
    max_carrier_gap_s: float = 2.5 * FRAME_S  # a carrier that is missed in two frames keeps one annotation
    max_burst_gap_s: float = 0.9 * ROW_S  # a frame's last row may end up to one row before its last sample


@dataclass
class Occurrence:
    """One burst, or one continuous period of a carrier. Sample indexes count from the stream's start."""

    band: Band
    start: int
    stop: int

    def is_same_channel(self, other: "Occurrence") -> bool:
        """The bursts of a frequency hopper have the same track but different channels."""
        return not self.band.bursts or compute_overlap(self.band.span_hz, other.band.span_hz) > 0

    def to_annotation(self, sample_offset: int, span_hz: Interval) -> Fields:
        """`sample_offset` and `span_hz` convert to the target file's sample indexes and frequency axis."""
        band = self.band
        comments = (
            f"{band.channel_hz / 1e6:g} MHz channel" if band.channel_hz else "",
            band.identity,
            f"confidence {band.confidence:.2f}",
            "" if band.snr_db is None else f"SNR {band.snr_db:.0f} dB",
            f"track {band.id}",
        )
        fields = make_annotation(band.label, sample_offset + self.start, sample_offset + self.stop, *span_hz)
        return fields | {"core:comment": "; ".join(filter(None, comments)), "core:generator": GENERATOR}


def list_occurrences(report: Report) -> list[Occurrence]:
    def to_sample_index(time_s: float) -> int:
        offset_s = min(max(time_s - report.time_s, 0), report.duration_s)
        return report.first_sample + round(offset_s * report.sample_rate)

    return [
        Occurrence(band, to_sample_index(burst.start_s), to_sample_index(burst.start_s + burst.duration_s))
        for band in report.bands
        for burst in band.bursts or (band,)
    ]


class OccurrenceJoiner:
    """Joins the occurrences of one contiguous capture across frame boundaries."""

    def __init__(self, sample_rate: float, config: OccurrenceConfig | None = None) -> None:
        self.occurrences: list[Occurrence] = []
        self._sample_rate, self._config = sample_rate, config or OccurrenceConfig()
        self._unfinished: dict[int | None, list[Occurrence]] = {}

    def _is_finished(self, occurrence: Occurrence, sample_index: int) -> bool:
        max_gap_s = self._config.max_burst_gap_s if occurrence.band.bursts else self._config.max_carrier_gap_s
        return sample_index - occurrence.stop > max_gap_s * self._sample_rate

    def add_occurrences(self, occurrences: Iterable[Occurrence]) -> None:
        for later in sorted(occurrences, key=lambda occurrence: occurrence.start):
            unfinished = self._unfinished.get(later.band.id, [])
            unfinished = [earlier for earlier in unfinished if not self._is_finished(earlier, later.start)]
            if earlier := next(
                (candidate for candidate in unfinished if candidate.is_same_channel(later)), None
            ):
                earlier.stop = max(earlier.stop, later.stop)
                earlier.band = max(earlier.band, later.band, key=lambda band: band.width_hz)
            else:
                unfinished.append(later)
                self.occurrences.append(later)
            self._unfinished[later.band.id] = unfinished


class TrackResolver:
    """Replaces the per-frame estimates in occurrences with those of the final tracks."""

    def __init__(self) -> None:
        self._tracks: dict[int | None, Track] = {}
        self._merged_into: dict[int | None, int] = {}

    def add_tracks(self, tracks: Iterable[Track]) -> None:
        for track in tracks:
            self._tracks[track.id] = track
            self._merged_into.update(dict.fromkeys(track.merged_ids, track.id))

    def resolve_occurrences(self, occurrences: Iterable[Occurrence]) -> Iterator[Occurrence]:
        """A carrier takes its track's edges and levels; a burst keeps its own. Omits spurious tracks."""
        for occurrence in occurrences:
            track_id = occurrence.band.id
            while track_id in self._merged_into:
                track_id = self._merged_into[track_id]
            track = self._tracks[track_id]
            band = track.band
            if occurrence.band.bursts and not band.is_carrier:
                band = replace(occurrence.band, id=band.id, label=band.label, emitter=band.emitter)
            if not track.is_spurious:
                yield replace(occurrence, band=band)
