"""The options that select outputs, and their validation."""

import argparse
import re
from contextlib import suppress
from pathlib import Path

from ..classification.model import SHIPPED_MODEL as SHIPPED_EMITTER_MODEL
from ..detection.model import SHIPPED_MODEL
from ..errors import OutputError, UsageError
from ..outputs.signal_list import check_list_name
from ..recordings import Recording
from ..recordings.raw import parse_value_type
from .companion import OpenCompanion

_SIZE_PREFIXES = {"k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def _parse_size(text: str) -> float:
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?)\s*([kmgt])b?", text.strip().lower())
    if not match or not float(match[1]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size; write it as 500M or 2GB")
    return float(match[1]) * _SIZE_PREFIXES[match[2]]


def _parse_path(text: str) -> Path:
    if text in ("", "-"):
        raise argparse.ArgumentTypeError(f"'{text}' is not an output path; --json prints reports to stdout")
    return Path(text).expanduser()


def _parse_list_path(text: str) -> Path:
    try:
        return Path(check_list_name(text)).expanduser()
    except OutputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "output", "A table of the signals is printed unless --json is given. The options can be combined."
    )
    add_option = group.add_argument
    add_option("--json", action="store_true", help="print one line of JSON for each frame")
    add_option("--list", type=_parse_list_path, metavar="FILE.json", help="save the table's signals as JSON")
    add_option("--gui", action="store_true", help="show the display; a recording plays in real time")
    add_option("--plot", type=_parse_path, metavar="FILE", help="plot the run as PNG, JPEG, PDF or SVG")
    add_option(
        "--csv",
        type=_parse_path,
        metavar="FILE",
        help="write one row for each band of each frame; a radio or pipe continues the log",
    )
    add_option("--annotate", action="store_true", help="write the signals to the recording's SigMF metadata")
    add_option("--zmq", metavar="ENDPOINT", help="publish the JSON reports, such as on tcp://127.0.0.1:5555")
    add_option("--zmq-connect", action="store_true", help="connect to ENDPOINT instead of binding to it")
    add_option("--sensor", metavar="NAME", help="sensor name in published reports (default: the hostname)")
    add_option(
        "--record", type=_parse_path, metavar="DIR", help="save frames with a signal as annotated SigMF"
    )
    add_option("--record-limit", type=_parse_size, metavar="SIZE", help="maximum size of DIR (default: 1GB)")
    parser.add_argument(
        "--grc",
        action=OpenCompanion,
        nargs="*",
        metavar="FLOWGRAPH",
        help="open .grc files or examples in GNU Radio Companion, with these blocks (default: demo)",
    )


def _is_same_file(first: Path, second: Path) -> bool:
    return (
        first.samefile(second) if first.exists() and second.exists() else first.resolve() == second.resolve()
    )


def _has_recording_suffix(path: Path) -> bool:
    suffix = path.suffix.lower()
    with suppress(ValueError):
        return bool(parse_value_type(suffix[1:]).itemsize)
    return suffix.startswith(".sigmf") or suffix in (".wav", ".raw", ".iq", ".bin")


def check_arguments(args: argparse.Namespace, recording: Recording | None) -> None:
    """Raise UsageError if an option lacks its prerequisite, or an output would overwrite a file in use."""
    for option, required in (("sensor", "zmq"), ("zmq-connect", "zmq"), ("record-limit", "record")):
        if getattr(args, option.replace("-", "_")) and getattr(args, required) is None:
            raise UsageError(f"--{option} needs --{required} (see --help)")
    if args.annotate and not recording:
        raise UsageError("--annotate is for recordings; --record DIR saves annotated frames from a radio")

    reserved_paths = {Path(args.model or SHIPPED_MODEL): "the model"}
    reserved_paths[Path(args.emitter_model or SHIPPED_EMITTER_MODEL)] = "the emitter model"
    if recording:
        input_paths = recording.data_path or Path("/dev/stdin"), recording.meta_path, recording.sidecar_path
        reserved_paths |= {path: "the input" for path in input_paths if path and path.is_file()}
    for option, path in (("--csv", args.csv), ("--plot", args.plot), ("--list", args.list)):
        if not path:
            continue
        conflict = next((name for other, name in reserved_paths.items() if _is_same_file(path, other)), None)
        if conflict or _has_recording_suffix(path):
            raise UsageError(f"{option} {path} would overwrite {conflict or 'a recording'}; use another path")
        reserved_paths[path] = f"the file of {option}"
