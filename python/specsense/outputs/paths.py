"""Validates output paths before the run starts."""

import errno
import json
import os
import re
from os import PathLike
from pathlib import Path

from ..errors import OutputError

_PLOT_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")
_PLOT_HEADER_BYTES = 1024
# The headers that matplotlib writes. A JPEG names no creator, so its density of 120 dpi identifies it.
_PLOT_HEADER = re.compile(
    rb"(\x89PNG|<\?xml).*Matplotlib|%PDF-1\..\n%\xac\xdc \xab\xba|\xff\xd8\xff\xe0..JFIF\0..\x01\0\x78\0\x78",
    re.DOTALL,
)


def _is_plot(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_PLOT_HEADER.match(file.read(_PLOT_HEADER_BYTES)))


def _is_signal_list(path: Path) -> bool:
    try:
        content = json.loads(path.read_bytes())
    except ValueError:
        return False
    return isinstance(content, dict) and {"format_version", "signals"} <= content.keys()


_FORMATS_BY_SUFFIX = {".json": ("signal list", _is_signal_list)} | dict.fromkeys(
    _PLOT_SUFFIXES, ("plot", _is_plot)
)


def check_write_access(name: str | PathLike[str]) -> Path:
    """Return the expanded path, or raise the OSError that opening it for writing would raise."""
    if not os.fspath(name):
        raise OutputError("the path of the output file is empty")
    path = Path(name).expanduser()
    directory = path.resolve().parent
    if path.is_dir():
        error_code = errno.EISDIR
    elif not directory.is_dir():
        error_code = errno.ENOENT
    elif not os.access(path if path.exists() else directory, os.W_OK):
        error_code = errno.EACCES
    else:
        return path
    raise OSError(error_code, os.strerror(error_code), str(path))


def check_writable(name: str | PathLike[str]) -> Path:
    """As `check_write_access`, and reject an existing .json or image file that is not a list or a plot."""
    path = check_write_access(name)
    if path.exists() and path.suffix.lower() in _FORMATS_BY_SUFFIX:
        format_name, has_format = _FORMATS_BY_SUFFIX[path.suffix.lower()]
        if not path.is_file() or (path.stat().st_size and not has_format(path)):
            raise OutputError(f"{path} exists and is not a {format_name} of gr-specsense; use another path")
    return path
