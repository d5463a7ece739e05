"""The order of PSS searches in one band. Generators run the expensive searches only on demand."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..intervals import Interval
from ..phy.bandwidths import LTE_PRB_COUNTS, compute_occupied_bandwidth
from ..phy.raster import is_near_sync_raster
from .channelizer import Channelizer
from .coarse_timing import SymbolTiming, estimate_symbol_timings, select_symbols
from .config import CellSearchConfig
from .pss import PssPeak, search_pss_over_frequency, search_pss_over_time
from .segment import Segment
from .ssb_candidates import find_ssb_candidates
from .sync_signals import LTE, NR_15, NR_30, SyncSignal

_SEGMENT_MS = NR_15.period_ms


class PssResult(NamedTuple):
    signal: SyncSignal
    peaks: list[PssPeak]  # relative to the frame's start and center frequency


def _list_cfo_steps(signal: SyncSignal, radius_khz: float) -> NDArray[np.int_]:
    """Return CFO hypotheses from -`radius_khz` to `radius_khz`, in half subcarriers."""
    max_step = round(2 * radius_khz / signal.spacing_khz)
    return np.arange(-max_step, max_step + 1)


class PssAcquisition:
    """`span_hz` and all frequencies in kHz are offsets from `center_hz`, which is 0 when unknown."""

    def __init__(
        self,
        channelizer: Channelizer,
        sample_rate: float,
        center_hz: float,
        span_hz: Interval,
        is_cut: bool,
        config: CellSearchConfig,
    ) -> None:
        self._center_hz, self._is_cut, self._config = center_hz, is_cut, config
        self._nyquist_khz = sample_rate / 2 / 1e3
        self._low_khz, self._high_khz = span_hz[0] / 1e3, span_hz[1] / 1e3
        self._midpoint_khz = (self._low_khz + self._high_khz) / 2
        tolerance_khz = config.edge_tolerance_khz
        self.channelizer = channelizer.select_band(
            self._low_khz - tolerance_khz, self._high_khz + tolerance_khz, config.tone_suppression
        )
        self._segment_starts_ms = range(0, max(channelizer.duration_ms - 1, 1), _SEGMENT_MS)
        self._segments: dict[int, Segment] = {}
        self._timings: dict[tuple[int, int], list[SymbolTiming]] = {}

    def _get_segment(self, start_ms: int) -> Segment:
        if start_ms not in self._segments:
            # Segments overlap by 1 ms, so that an SSB on a boundary is complete in one of them.
            span_ms = slice(start_ms, start_ms + _SEGMENT_MS + 1)
            self._segments[start_ms] = Segment(self.channelizer, self._low_khz, self._high_khz, span_ms)
        return self._segments[start_ms]

    def _get_timings(self, signal: SyncSignal, start_ms: int) -> list[SymbolTiming]:
        key = start_ms, signal.spacing_khz
        if key not in self._timings:
            segment = self._get_segment(start_ms)
            self._timings[key] = estimate_symbol_timings(
                segment, signal.spacing_khz, self._config.coarse_timing
            )
        return self._timings[key]

    def is_in_band(self, signal: SyncSignal, center_khz: NDArray | float) -> NDArray[np.bool_]:
        """Return whether a PSS at `center_khz` lies within the band edges and their tolerance."""
        radius_khz = (
            self._high_khz - self._low_khz - signal.bandwidth_khz
        ) / 2 + self._config.edge_tolerance_khz
        return np.abs(center_khz - self._midpoint_khz) <= radius_khz

    def _is_valid_center(
        self, signal: SyncSignal, center_khz: NDArray, is_exhaustive: bool
    ) -> NDArray[np.bool_]:
        """Restrict an exhaustive NR search to the synchronization raster. A fast search is unrestricted."""
        is_valid = self.is_in_band(signal, center_khz)
        if is_exhaustive and self._center_hz > 0 and not signal.is_lte:
            is_valid &= is_near_sync_raster(self._center_hz + center_khz * 1e3, signal.spacing_khz * 1e3 / 2)
        return is_valid

    def _search_interval(
        self, signal: SyncSignal, center_khz: float, cfo_steps: NDArray, start_ms: float, end_ms: float
    ) -> PssResult:
        """Search every sample from `start_ms` to `end_ms`, at `cfo_steps` around `center_khz`."""
        start_ms, center_khz, rate_khz = max(start_ms, 0), round(center_khz), signal.rate_khz
        samples = self.channelizer.extract_channel(
            center_khz, rate_khz, slice(int(start_ms), math.ceil(end_ms))
        )
        first_sample = int(start_ms % 1 * rate_khz)
        samples = samples[first_sample : first_sample + round((end_ms - start_ms) * rate_khz)]
        config = self._config.pss
        peak_count = config.lte_peak_count if signal.is_lte else config.nr_peak_count
        peaks = search_pss_over_time(signal, samples, cfo_steps, peak_count, config)
        offset_ms = int(start_ms) + first_sample / rate_khz
        return PssResult(signal, [peak.add_offset(offset_ms, center_khz) for peak in peaks])

    def search_symbols(self, signal: SyncSignal, start_ms: int, is_exhaustive: bool) -> Iterator[PssResult]:
        """Search every valid subcarrier at each coarse timing, over one PSS period, or two if exhaustive."""
        segment, config = self._get_segment(start_ms), self._config
        max_subcarrier = segment.rate_khz // signal.spacing_khz // 2
        subcarriers = np.arange(-max_subcarrier, max_subcarrier)
        end_ms = signal.period_ms * (2 if is_exhaustive else 1) + config.period_overlap_ms
        for timing in self._get_timings(signal, start_ms):
            origin_khz = segment.center_khz + timing.fractional_cfo_khz
            is_valid = self._is_valid_center(
                signal, origin_khz + subcarriers * signal.spacing_khz, is_exhaustive
            )
            if is_valid.any():
                symbols = select_symbols(segment, signal, timing, end_ms, config.coarse_timing)
                peaks = search_pss_over_frequency(
                    signal, symbols, subcarriers[is_valid], is_exhaustive, config.pss
                )
                yield PssResult(signal, [peak.add_offset(start_ms, origin_khz) for peak in peaks])

    def _list_lte_centers(self) -> list[float]:
        """Return the band's midpoint. For a cut band, add 0 Hz and the center of each standard bandwidth."""
        candidates_khz = [self._midpoint_khz]
        if self._is_cut:
            candidates_khz.insert(0, 0.0)  # receivers are usually tuned to the carrier's center
            is_low_edge_cut = -self._low_khz > self._high_khz
            edge_khz, direction = (self._high_khz, -1) if is_low_edge_cut else (self._low_khz, 1)
            if abs(edge_khz) < self._config.max_visible_edge_fraction * self._nyquist_khz:
                widths_khz = [compute_occupied_bandwidth(count) / 1e3 for count in LTE_PRB_COUNTS.values()]
                candidates_khz += [
                    edge_khz + direction * width_khz / 2
                    for width_khz in widths_khz
                    if width_khz > self._high_khz - self._low_khz
                ]
        centers_khz: list[float] = []
        separation_khz = self._config.min_lte_center_separation_khz
        for candidate_khz in candidates_khz:
            is_distinct = all(abs(candidate_khz - center_khz) > separation_khz for center_khz in centers_khz)
            if is_distinct and self.is_in_band(LTE, candidate_khz):
                centers_khz.append(candidate_khz)
        return centers_khz

    def _search_lte_centers(self, total_duration_ms: int) -> Iterator[PssResult]:
        """Divide `total_duration_ms` among the candidate centers, with at least one PSS period for each."""
        centers_khz = self._list_lte_centers()
        cfo_steps = _list_cfo_steps(LTE, self._config.lte_center_radius_khz)
        duration_ms = max(total_duration_ms // max(len(centers_khz), 1), LTE.period_ms)
        timings = self._get_timings(LTE, 0)
        if timings and timings[0].is_reliable:
            # With a known fractional CFO, integer subcarrier steps cover twice the range.
            origin_khz = self._get_segment(0).center_khz + timings[0].fractional_cfo_khz
            centers_khz = [center - (center - origin_khz) % LTE.spacing_khz for center in centers_khz]
            cfo_steps = 2 * cfo_steps
        for center_khz in centers_khz:
            yield self._search_interval(
                LTE, center_khz, cfo_steps, 0, duration_ms + self._config.period_overlap_ms
            )

    def search_lte(self, is_exhaustive: bool) -> Iterator[PssResult]:
        yield from self.search_symbols(LTE, 0, is_exhaustive and self._is_cut)
        yield from self._search_lte_centers(_SEGMENT_MS if is_exhaustive else LTE.period_ms)

    def _search_ssb_candidates(
        self, signal: SyncSignal, start_ms: int, count: int, is_exhaustive: bool
    ) -> Iterator[PssResult]:
        segment, symbol_ms = self._get_segment(start_ms), 1 / signal.spacing_khz
        column_mask = self._is_valid_center(
            signal, segment.center_khz + segment.column_edges_khz, is_exhaustive
        )
        for candidate in find_ssb_candidates(
            segment, signal, column_mask, count, self._config.ssb_candidates
        ):
            center_khz = segment.center_khz + candidate.center_khz
            cfo_steps = _list_cfo_steps(signal, candidate.uncertainty_khz)
            is_valid = self._is_valid_center(
                signal, center_khz + cfo_steps * signal.spacing_khz / 2, is_exhaustive
            )
            first_ms = start_ms + candidate.start_ms - 1.5 * symbol_ms
            yield self._search_interval(
                signal, center_khz, cfo_steps[is_valid], first_ms, first_ms + 4 * symbol_ms
            )

    def _list_nr_signals(self) -> list[SyncSignal]:
        return [signal for signal in (NR_30, NR_15) if self.is_in_band(signal, self._midpoint_khz)]

    def _search_nr_segment_fast(self, start_ms: int) -> Iterator[PssResult]:
        for signal in self._list_nr_signals():
            yield from self.search_symbols(signal, start_ms, False)
        for signal in self._list_nr_signals():
            yield from self._search_ssb_candidates(
                signal, start_ms, self._config.ssb_candidates.fast_count, False
            )

    def _search_nr_segment_exhaustively(self, start_ms: int) -> Iterator[PssResult]:
        """Search the numerologies that have a coarse timing, or all of them if none has one."""
        signals, config = self._list_nr_signals(), self._config.ssb_candidates
        timed_signals = [signal for signal in signals if self._get_timings(signal, start_ms)]
        count = (
            config.exhaustive_count_with_timing if timed_signals else config.exhaustive_count_without_timing
        )
        for signal in timed_signals or signals:
            yield from self.search_symbols(signal, start_ms, True)
            # With a reliable timing, `search_symbols` has already tested every symbol.
            if not (timed_signals and self._get_timings(signal, start_ms)[0].is_reliable):
                yield from self._search_ssb_candidates(signal, start_ms, count, True)

    def search_nr(self, is_exhaustive: bool) -> Iterator[PssResult]:
        """Run a fast search of the first segment, then, if `is_exhaustive`, an exhaustive one of each."""
        yield from self._search_nr_segment_fast(0)
        if is_exhaustive:
            for start_ms in self._segment_starts_ms:
                yield from self._search_nr_segment_exhaustively(start_ms)

    def search_nr_frame_fast(self) -> Iterator[PssResult]:
        for start_ms in self._segment_starts_ms:
            yield from self._search_nr_segment_fast(start_ms)
