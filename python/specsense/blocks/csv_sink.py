from os import PathLike

from ..outputs.csv_file import CsvFile
from ._output_block import OutputBlock


class csv_sink(OutputBlock):
    """Appends one row per band to `path`. An existing file must be a log; an older version is migrated."""

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__("csv_sink", lambda: CsvFile(path, append=True), keep_open=True)
