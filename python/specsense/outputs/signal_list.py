"""The tracks of a run as a JSON file."""

import json
import time
from os import PathLike, fspath
from typing import Any

from ..analysis import Analysis
from ..errors import OutputError
from ..files import write_atomically
from ..phy.band_plan import find_allocation
from ..report import to_builtin
from ..tracking.history import HistoryEntry, TrackHistory
from . import Output
from .paths import check_writable

_FORMAT_VERSION = 1
_SAVE_INTERVAL_S = 2.0
_PER_FRAME_FIELDS = ("start_s", "duration_s", "bursts")


def _to_json_object(entry: HistoryEntry, preferred_band: str | None) -> dict[str, Any]:
    track = entry.track
    allocation = find_allocation(track.band, preferred_band)
    fields = {
        name: round(value, 3) if isinstance(value, float) else value
        for name, value in (
            to_builtin(track.band) | {"gain_db": track.gain_db, "seen": entry.presence}
        ).items()
        if name not in _PER_FRAME_FIELDS
    }
    return fields | {
        "first_time_s": round(track.first_time_s, 6),
        "last_time_s": round(track.last_time_s, 6),
        "bands_3gpp": allocation.bands,
        "arfcn": allocation.arfcn,
        "arfcn_is_exact": allocation.arfcn_is_exact,
    }


def check_list_name(path: str | PathLike[str]) -> str | PathLike[str]:
    """Requiring the suffix prevents the list from replacing a recording or a device node."""
    if not fspath(path).endswith(".json"):
        raise OutputError(f"the signal list's path must end in .json: '{path}'")
    return path


class SignalList(Output):
    """Replaces the file atomically, periodically and on `close`, so readers never get partial content."""

    def __init__(
        self, path: str | PathLike[str], history: TrackHistory, preferred_band: str | None = None
    ) -> None:
        self._path = check_writable(check_list_name(path))
        self._history, self._preferred_band = history, preferred_band
        self._save_time_s = time.monotonic()

    def write_analysis(self, analysis: Analysis) -> None:
        self._history.add_analysis(analysis)
        if time.monotonic() - self._save_time_s > _SAVE_INTERVAL_S:
            self._save_list()

    def _save_list(self) -> None:
        history = self._history
        content = {
            "format_version": _FORMAT_VERSION,
            "frames": history.frame_count,
            "observed_s": round(history.observed_s, 6),
            "gain_db": history.gain_db,
            "warnings": list(history.warning_frames),
            "passband_hz": history.passband_hz,
            "omitted_signals": history.omitted_track_count,
            "signals": [_to_json_object(entry, self._preferred_band) for entry in history.list_entries()],
        }
        write_atomically(self._path, json.dumps(content, indent=1).encode() + b"\n")
        self._save_time_s = time.monotonic()

    def close(self) -> None:
        if self._history.frame_count:
            self._save_list()
