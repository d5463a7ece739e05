"""Saves each frame that contains a signal as an annotated SigMF recording."""

import os
from collections.abc import Callable
from datetime import datetime, timezone
from os import PathLike
from pathlib import Path

from ..analysis import Analysis
from ..errors import ConfigError, OutputError
from ..recordings.sigmf_captures import GAIN_KEY
from ..recordings.sigmf_writer import DATA_SUFFIX, GENERATOR, META_SUFFIX, Fields, write_recording
from ..report import Report
from . import Output
from .annotation_merge import add_fingerprint
from .occurrences import list_occurrences
from .paths import check_write_access
from .timestamps import format_utc

DEFAULT_LIMIT_BYTES = 10**9
_MAX_ANNOTATION_BYTES = 1000  # also an upper bound for the rest of the metadata


def _make_capture_fields(report: Report) -> Fields:
    fields = {"core:datetime": format_utc(report, "microseconds"), GAIN_KEY: report.gain_db}
    return {key: value for key, value in fields.items() if value is not None}


class Recorder(Output):
    """Stops saving, and calls `warn` once, when the recordings in `directory` would exceed `limit_bytes`."""

    def __init__(
        self, directory: str | PathLike[str], limit_bytes: float, warn: Callable[[str], object]
    ) -> None:
        if not os.fspath(directory):
            raise OutputError("the path of the output directory is empty")
        self._directory, self._warn = Path(directory).expanduser(), warn
        self.set_limit(limit_bytes)
        if self._directory.exists() and not self._directory.is_dir():
            raise OutputError(f"{self._directory} is a file; specify an output directory")
        self._directory.mkdir(parents=True, exist_ok=True)
        check_write_access(self._directory / META_SUFFIX)
        paths = self._directory.glob("*.sigmf-*")
        self._used_bytes = sum(path.stat().st_size for path in paths if path.is_file())

    def set_limit(self, limit_bytes: float) -> None:
        if not limit_bytes > 0:
            raise ConfigError(f"the size limit must be above 0 bytes, not {limit_bytes}")
        self._limit_bytes, self._is_full = limit_bytes, False

    def write_analysis(self, analysis: Analysis) -> None:
        report = analysis.report
        if self._is_full or not report.bands:
            return
        annotations = [
            occurrence.to_annotation(-report.first_sample, occurrence.band.span_hz)
            | ({} if occurrence.band.snr_db is None else {"specsense:snr_db": occurrence.band.snr_db})
            for occurrence in list_occurrences(report)
        ]
        required_bytes = analysis.samples.nbytes + _MAX_ANNOTATION_BYTES * (1 + len(annotations))
        if self._used_bytes + required_bytes > self._limit_bytes:
            self._is_full = True
            self._warn(
                f"recording stopped: {self._directory} is at its limit of {self._limit_bytes / 1e6:g} MB"
            )
            return
        now = datetime.now(timezone.utc)
        # The process id prevents name collisions between sensors that share a directory.
        name = f"{now:%Y%m%dT%H%M%S%f}Z_{report.center_hz / 1e3:.0f}kHz_{os.getpid()}"
        write_recording(
            self._directory / name,
            analysis.samples,
            report.sample_rate,
            report.center_hz,
            map(add_fingerprint, annotations),
            f"Frame {report.frame}, model-labelled by {GENERATOR}",
            _make_capture_fields(report),
        )
        self._used_bytes += sum(
            (self._directory / (name + suffix)).stat().st_size for suffix in (DATA_SUFFIX, META_SUFFIX)
        )
