"""Runs the cell searches that are due in each frame, and relabels bands from decoded cells."""

from dataclasses import dataclass, field, replace

from numpy.typing import NDArray

from ..intervals import compute_overlap
from ..phy.bandwidths import match_channel_bandwidth
from ..report import Band, Cell, Report
from .config import DEFAULT_TRACKER_CONFIG, CellTrackerConfig
from .schedule import SearchSchedule, contains_cell, get_band_type
from .search import search_bands


@dataclass
class _TuningState:
    capture: int
    frame_count: int = 0
    schedules: dict[str, SearchSchedule] = field(default_factory=dict)  # by band type

    def get_schedule(self, band: Band) -> SearchSchedule:
        return self.schedules[get_band_type(band)]


def attach_cells(band: Band, cells: list[Cell]) -> Band:
    """Return `band` with `cells`. If no cell matches its label, it takes the strongest cell's technology."""
    technologies = {cell.technology for cell in cells}
    band = replace(band, cells=tuple(cells), shared=len(technologies) > 1, verified=True)
    if band.label in technologies:
        return band
    label = cells[0].technology
    match = None if band.cut else match_channel_bandwidth(label, band.width_hz)
    return replace(band, label=label, confidence=1.0, channel_hz=match[1] if match else None, bursts=())


def _is_possible_alias(band: Band, carrier: Band, report: Report, config: CellTrackerConfig) -> bool:
    """Return whether `band` and `carrier` meet at the Nyquist frequency, from opposite sides."""
    lower, upper = sorted((band, carrier), key=lambda each: each.center_hz)
    limit_hz = (0.5 - config.edge_fraction) * report.sample_rate
    return lower.low_hz < report.center_hz - limit_hz and upper.high_hz > report.center_hz + limit_hz


def _select_searchable_bands(report: Report, config: CellTrackerConfig) -> list[Band]:
    """Return the bands that can be a carrier, in the order in which cells are assigned to them."""
    bands = [band for band in report.bands if band.width_hz >= config.search.min_bandwidth_hz]
    carriers = [band for band in bands if band.is_carrier]

    def is_searchable(band: Band) -> bool:
        overlap_hz = sum(compute_overlap(band.span_hz, carrier.span_hz) for carrier in carriers)
        if band.carrier_id is not None or overlap_hz > config.max_carrier_overlap * band.width_hz:
            return False
        return not band.bursts or (
            max(burst.duration_s for burst in band.bursts) >= config.min_burst_s
            and not any(_is_possible_alias(band, carrier, report, config) for carrier in carriers)
        )

    unknown_bands = [band for band in bands if not band.is_carrier and is_searchable(band)]
    return sorted(
        carriers + unknown_bands, key=lambda band: (not band.is_carrier, bool(band.bursts), -band.width_hz)
    )


class CellTracker:
    """Searches a band when it appears and periodically afterwards, and reports cached cells in between."""

    def __init__(self, config: CellTrackerConfig = DEFAULT_TRACKER_CONFIG) -> None:
        self._config = config
        self._tunings: dict[tuple[float, float], _TuningState] = {}
        self.search_count = 0

    def reset(self) -> None:
        self._tunings.clear()

    def _get_tuning_state(self, report: Report) -> _TuningState:
        """Look up the state in an LRU cache, because a sweep revisits each center frequency."""
        key = report.center_hz, report.sample_rate
        state = self._tunings.pop(key, None)
        if state is None or state.capture != report.capture:
            state = _TuningState(report.capture)
        if len(self._tunings) >= self._config.max_tuning_count:
            del self._tunings[next(iter(self._tunings))]
        self._tunings[key] = state
        return state

    def _select_due_bands(
        self, report: Report, samples: NDArray, bands: list[Band], state: _TuningState
    ) -> list[Band]:
        """Record the presence of `bands`, and return those to search in this frame."""
        due_bands = []
        for band in bands:
            if (band_type := get_band_type(band)) not in state.schedules:
                state.schedules[band_type] = SearchSchedule(report, band, self._config)
            schedule = state.schedules[band_type]
            schedule.record_presence(band, state.frame_count, samples, report.time_s)
            if schedule.is_due(band, report.time_s):
                due_bands.append(band)
        unknown_bands = [band for band in due_bands if not band.is_carrier]
        deferred_bands = unknown_bands[self._config.max_unknown_bands_per_frame :]
        return [band for band in due_bands if band not in deferred_bands]

    def identify_cells(self, report: Report, samples: NDArray) -> Report:
        """Return `report` with cells attached to its bands. `samples` are those of its frame."""
        state, bands = self._get_tuning_state(report), _select_searchable_bands(report, self._config)
        state.frame_count += 1
        if due_bands := self._select_due_bands(report, samples, bands, state):
            self.search_count += len(due_bands)
            fast_bands = [
                band for band in due_bands if state.get_schedule(band).is_fast_search_sufficient(band)
            ]
            results = search_bands(
                samples, report.sample_rate, report.center_hz, due_bands, fast_bands, self._config.search
            )
            # Record the widest band last, so that an empty result for a narrower one cannot delete its cells.
            for band, result in reversed(list(zip(due_bands, results, strict=True))):
                state.get_schedule(band).record_result(band, result, state.frame_count, report)

        verified_bands: dict[int, Band] = {}  # by id() of the input band
        carriers = [band for band in bands if band.is_carrier]
        for band in bands:
            # Unknown bands can overlap a carrier or each other. Each cell is assigned to one band.
            owners = [*verified_bands.values(), *([] if band.is_carrier else carriers)]
            cells = state.get_schedule(band).get_cells(band)
            if cells := [cell for cell in cells if not any(contains_cell(owner, cell) for owner in owners)]:
                verified_bands[id(band)] = attach_cells(band, cells)
        return replace(report, bands=tuple(verified_bands.get(id(band), band) for band in report.bands))
