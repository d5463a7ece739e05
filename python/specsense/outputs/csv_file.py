"""A CSV file with one row for each band of each frame."""

import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timezone
from itertools import count
from os import PathLike
from pathlib import Path
from typing import Any, TextIO

from ..analysis import Analysis
from ..errors import OutputError
from ..files import open_atomically, set_error_filename
from ..report import Report
from . import Output
from .paths import check_write_access
from .timestamps import format_utc

_FORMAT_VERSION = 2
_VERSION_1_COLUMNS = (
    "frame", "time_s", "center_hz", "sample_rate", "label", "low_hz", "high_hz", "channel_hz", "confidence",
    "power_dbfs", "snr_db", "duty", "start_s", "duration_s", "cut", "pci", "emitter", "emitter_confidence",
    "rx_time", "written_utc", "version",
)  # fmt: skip
# New columns go last, so that the indexes of the earlier ones stay valid.
COLUMNS = (*_VERSION_1_COLUMNS, "id", "utc", "gain_db", "power_dbm", "verified", "carrier_id", "warnings")
_MAX_HEADER_LENGTH = 4096
# surrogateescape preserves the bytes of text that a spreadsheet saved in another encoding.
_TEXT_OPTIONS: dict[str, Any] = {"newline": "", "errors": "surrogateescape"}


def _escape_value(value: object) -> object:
    """Write booleans in lowercase, and quote text that a spreadsheet would evaluate as a formula."""
    if isinstance(value, bool):
        return str(value).lower()
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def _encode_rows(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(map(_escape_value, row) for row in rows)
    return text.getvalue().encode()


def _generate_rows(report: Report, columns: Iterable[str]) -> Iterator[list[object]]:
    """A column that a user added gets empty fields."""
    report_fields = vars(report) | {
        "utc": format_utc(report),
        "warnings": " ".join(report.warnings),
        "written_utc": datetime.now(timezone.utc).isoformat(timespec="milliseconds"),
        "version": _FORMAT_VERSION,
    }
    for band in report.bands:
        fields = report_fields | vars(band) | {"pci": " ".join(str(cell.pci) for cell in band.cells)}
        yield [fields[column] if column in COLUMNS else None for column in columns]


def _open_log(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", **_TEXT_OPTIONS)


def _read_header(path: Path) -> tuple[str, ...]:
    """Return the fields of the first line. An empty file, a pipe and a missing file have none."""
    if not path.is_file() or not path.stat().st_size:
        return ()
    with _open_log(path) as file:
        return tuple(next(csv.reader([file.readline(_MAX_HEADER_LENGTH)]))) or ("",)


def _add_columns(path: Path, new_columns: list[str]) -> None:
    """Migrate a log. Its rows keep their fields, including their version."""
    with _open_log(path) as source, open_atomically(path, "w", encoding="utf-8", **_TEXT_OPTIONS) as target:
        reader, writer = csv.reader(source), csv.writer(target)
        header = next(reader)
        writer.writerow(header + new_columns)
        try:
            for row in filter(None, reader):
                padding = [""] * (len(new_columns) + max(len(header) - len(row), 0))
                writer.writerow(row[: len(header)] + padding + row[len(header) :])
        except csv.Error as error:
            raise OutputError(f"{path}, line {reader.line_num}: {error}; the log was not modified") from None


def _has_data_rows(path: Path) -> bool:
    with _open_log(path) as file:
        file.readline()
        return bool(file.read(1))


def _has_final_newline(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() in b"\r\n"


class CsvFile(Output):
    """Does not modify an existing file before the first frame. A failed write leaves no partial frame.

    With `append`, an existing file must be a log of any version. Without it, a log or another .csv file is
    renamed, with a call of `warn`, unless it is empty or contains only the current header.
    """

    def __init__(
        self, path: str | PathLike[str], append: bool = False, warn: Callable[[str], object] = print
    ) -> None:
        self._path, self._append, self._warn = check_write_access(path), append, warn
        self._columns: tuple[str, ...] = COLUMNS
        self._file: io.FileIO | None = None
        self._check_existing_file()

    def _check_existing_file(self) -> tuple[str, ...]:
        """Return its header."""
        path, header = self._path, _read_header(self._path)
        is_log = set(_VERSION_1_COLUMNS) <= set(header)
        is_csv_text = path.suffix.lower() == ".csv" and "".join(header).isprintable()
        if path.is_block_device() or (header and not is_log and (self._append or not is_csv_text)):
            raise OutputError(
                f"{path} exists and is not a CSV log, whose first line has the comma-separated columns "
                f"{COLUMNS[0]} to {_VERSION_1_COLUMNS[-1]}; use another path"
            )
        return header

    def write_analysis(self, analysis: Analysis) -> None:
        if self._file:
            self._append_bytes(_encode_rows(_generate_rows(analysis.report, self._columns)))
            return
        header = self._check_existing_file()
        if (header and self._append) or (header == COLUMNS and not _has_data_rows(self._path)):
            self._continue_log(header, analysis.report)
        else:
            self._create_log(header, analysis.report)

    def _continue_log(self, header: tuple[str, ...], report: Report) -> None:
        if new_columns := [column for column in COLUMNS if column not in header]:
            _add_columns(self._path, new_columns)
        self._columns = (*header, *new_columns)
        line_end = b"" if _has_final_newline(self._path) else b"\r\n"  # after a power failure or an editor
        self._append_bytes(line_end + _encode_rows(_generate_rows(report, self._columns)))

    def _create_log(self, header: tuple[str, ...], report: Report) -> None:
        content = _encode_rows([COLUMNS, *_generate_rows(report, COLUMNS)])
        if header:
            self._rename_to_backup()
        self._append_bytes(content)

    def _rename_to_backup(self) -> None:
        path = self._path.resolve()
        candidates = (path.with_stem(f"{path.stem}.backup{number}") for number in count(1))
        backup_path = path.rename(next(path for path in candidates if not os.path.lexists(path)))
        self._warn(f"{self._path} already exists; renamed it to {backup_path.name}")

    def _append_bytes(self, content: bytes) -> None:
        self._file = file = self._file or self._path.open("ab", buffering=0)
        written_count = 0
        with set_error_filename(self._path):
            try:
                while written_count < len(content):
                    written_count += file.write(content[written_count:])
            except OSError:
                if written_count and file.seekable():
                    file.truncate(file.tell() - written_count)
                raise

    def close(self) -> None:
        if self._file:
            with set_error_filename(self._path):  # NFS reports a full disk on close
                self._file.close()
