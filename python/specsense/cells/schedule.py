"""Decides when a band is searched for cells, and holds its cells between searches."""

import numpy as np
from numpy.typing import NDArray

from ..geometry import COLUMN_HZ
from ..report import Band, Cell, Report
from .config import CellMonitorConfig, CellTrackerConfig
from .monitor import CellMonitor, SyncReference
from .search import SearchResult


def contains_cell(band: Band, cell: Cell) -> bool:
    return band.low_hz <= cell.frequency_hz <= band.high_hz


def get_band_type(band: Band) -> str:
    """Return the label, or Candidate for an Unknown band that the segmenter scored as cellular."""
    return band.label if band.is_carrier or band.bursts else "Candidate"


class _CellGroup:
    """The cells of one technology in one band. The SSS of the first represents all of them."""

    def __init__(
        self,
        reference: SyncReference,
        cells: list[Cell],
        frame: int,
        report: Report,
        previous: list["_CellGroup"],
        config: CellMonitorConfig,
    ) -> None:
        self.cells = [cell for cell in cells if cell.technology == reference.signal.technology]
        self.is_confirmed = True
        self._pcis = {reference.pci, *(cell.pci for cell in self.cells)}
        self._config, self._last_frame = config, frame
        self._monitor = CellMonitor(reference, report.time_s, report.sample_rate, config)
        is_sparse = not reference.signal.is_lte and reference.repetition_count < 2
        self._min_miss_limit = self._miss_limit = config.sparse_ssb_miss_count if is_sparse else 0
        self._miss_count = self._hit_count = 0
        # If the monitor lost a cell that is still there, back off to bound the rate of searches.
        for group in previous:
            if group._monitor.pci in self._pcis:
                limit = group._miss_limit if group.is_confirmed else 2 * group._miss_limit + 1
                self._miss_limit = max(self._miss_limit, min(limit, config.max_miss_count))

    def confirm_cells(self, frame: int, samples: NDArray, time_s: float) -> bool:
        """Return whether the cells may be reported. After a gap in the band, the SSS must be detected."""
        if frame == self._last_frame:
            return self.is_confirmed
        has_gap, self._last_frame = frame > self._last_frame + 1, frame
        if self._monitor.detect_sss(samples, time_s, self._pcis):
            self._miss_count, self._hit_count, self.is_confirmed = 0, self._hit_count + 1, True
            if self._hit_count >= self._config.backoff_reset_frames:
                self._miss_limit = self._min_miss_limit
        else:
            self._miss_count, self._hit_count = self._miss_count + 1, 0
            self.is_confirmed &= not has_gap and self._miss_count <= self._miss_limit
        return self.is_confirmed


class SearchSchedule:
    """Search state for one band type at one tuning, indexed by frequency because bands split and merge."""

    def __init__(self, report: Report, band: Band, config: CellTrackerConfig) -> None:
        self._config = config
        self._is_carrier = band.is_carrier
        self._retry_intervals_s = {
            "NR": config.nr_retry_intervals_s,
            "LTE": config.lte_retry_intervals_s,
            "Candidate": config.candidate_retry_intervals_s,
            "Unknown": config.unknown_retry_intervals_s,
        }[get_band_type(band)]
        self._low_hz = report.center_hz - report.sample_rate / 2
        column_count = int(report.sample_rate / COLUMN_HZ) + 1
        self._due_times_s = np.full(column_count, -np.inf)
        self._miss_counts = np.zeros(column_count, np.int32)  # consecutive searches without a cell
        self._last_frames = np.zeros(column_count, np.int32)  # latest frame with a band in each column
        self._groups: list[_CellGroup] = []

    def _get_columns(self, band: Band) -> slice:
        low, high = (max(int((edge_hz - self._low_hz) / COLUMN_HZ), 0) for edge_hz in band.span_hz)
        return slice(low, high + 1)

    def _get_miss_count(self, band: Band) -> int:
        return int(np.median(self._miss_counts[self._get_columns(band)]))

    def _get_groups(self, band: Band) -> list[_CellGroup]:
        return [group for group in self._groups if contains_cell(band, group.cells[0])]

    def get_cells(self, band: Band) -> list[Cell]:
        cells = [cell for group in self._get_groups(band) if group.is_confirmed for cell in group.cells]
        return sorted(cells, key=lambda cell: -cell.power_dbfs)

    def record_presence(self, band: Band, frame: int, samples: NDArray, time_s: float) -> None:
        """Record that `band` is present in `frame`. It is due if it had expired or lost a cell."""
        columns = self._get_columns(band)
        elapsed_frames = frame - self._last_frames[columns].max()
        is_expired = elapsed_frames > self._config.expiry_frames and self._is_carrier
        is_confirmed = [group.confirm_cells(frame, samples, time_s) for group in self._get_groups(band)]
        if not all(is_confirmed) or (is_expired and not is_confirmed):
            self._due_times_s[columns], self._miss_counts[columns] = -np.inf, 0
        self._last_frames[columns] = frame

    def is_due(self, band: Band, time_s: float) -> bool:
        columns = self._get_columns(band)
        due_count = np.count_nonzero(self._due_times_s[columns] <= time_s)
        return due_count > self._config.min_due_fraction * (columns.stop - columns.start)

    def is_fast_search_sufficient(self, band: Band) -> bool:
        """Return whether this search is an immediate retry of a band with a high SNR."""
        miss_count = self._get_miss_count(band)
        is_immediate_retry = miss_count > 0 and not self._retry_intervals_s[miss_count - 1]
        has_high_snr = band.snr_db is None or band.snr_db >= self._config.min_fast_search_snr_db
        return self._is_carrier and is_immediate_retry and has_high_snr

    def record_result(self, band: Band, result: SearchResult, frame: int, report: Report) -> None:
        cells, time_s, previous = result.cells, report.time_s, self._get_groups(band)
        if not cells:
            miss_count = min(self._get_miss_count(band) + 1, len(self._retry_intervals_s))
            interval_s = self._retry_intervals_s[miss_count - 1]
        elif any(cell.technology == band.label for cell in cells):
            miss_count, interval_s = 0, self._config.refresh_interval_s
        else:
            miss_count, interval_s = 0, self._config.relabeled_refresh_interval_s
        # A refresh can miss a cell whose SSS the monitor still detects.
        retained = [] if cells else [group for group in previous if group.is_confirmed]
        self._groups = [group for group in self._groups if group not in previous] + retained
        self._groups += [
            _CellGroup(reference, cells, frame, report, previous, self._config.monitor)
            for reference in result.references
        ]
        columns = self._get_columns(band)
        self._due_times_s[columns], self._miss_counts[columns] = time_s + interval_s, miss_count
