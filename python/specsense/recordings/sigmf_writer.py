"""Writes SigMF recordings and metadata."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import sigmf
from numpy.typing import NDArray

from ..files import write_atomically
from .sigmf_files import DATA_SUFFIX, META_SUFFIX

GENERATOR = "gr-specsense"
_EXTENSION = {"name": "specsense", "version": "1.1.0", "optional": True}

Fields = dict[str, Any]


def get_datatype(value_type: np.dtype) -> str:
    """Return the core:datatype of complex samples whose I and Q have `value_type`."""
    byte_order = {"<": "_le", ">": "_be", "=": f"_{sys.byteorder[0]}e", "|": ""}[value_type.byteorder]
    return f"c{value_type.kind}{8 * value_type.itemsize}{byte_order}"


def make_annotation(label: str, start: int, stop: int, low_hz: float, high_hz: float) -> Fields:
    return {
        "core:sample_start": start,
        "core:sample_count": max(1, stop - start),
        "core:freq_lower_edge": low_hz,
        "core:freq_upper_edge": high_hz,
        "core:label": label,
    }


def make_metadata(value_type: np.dtype, sample_rate: float, center_hz: float = 0.0) -> Fields:
    """Return metadata with one capture and no annotations. IQEngine requires core:frequency; 0 is unknown."""
    return {
        "global": {
            "core:datatype": get_datatype(value_type),
            "core:sample_rate": sample_rate,
            "core:version": sigmf.__specification__,
            "core:extensions": [_EXTENSION],
        },
        "captures": [{"core:sample_start": 0, "core:frequency": center_hz}],
        "annotations": [],
    }


def declare_extension(metadata: Fields) -> None:
    """Add the specsense namespace to core:extensions, as SigMF requires before its keys are used."""
    extensions = metadata["global"].get("core:extensions") or []
    if isinstance(extensions, list) and not any(
        isinstance(extension, dict) and extension.get("name") == _EXTENSION["name"]
        for extension in extensions
    ):
        metadata["global"]["core:extensions"] = [*extensions, _EXTENSION]


def get_sample_start(fields: Fields) -> int:
    return int(fields.get("core:sample_start") or 0)


def encode_metadata(metadata: Fields, annotations: Iterable[Fields]) -> bytes:
    """Serialize `metadata` with `annotations`, sorted by core:sample_start as SigMF requires."""
    ordered = sorted(annotations, key=get_sample_start)
    return json.dumps(metadata | {"annotations": ordered}, indent=1).encode() + b"\n"


def write_recording(
    base: Path,
    samples: NDArray,
    sample_rate: float,
    center_hz: float = 0.0,
    annotations: Iterable[Fields] = (),
    description: str = "",
    capture_fields: Fields | None = None,
) -> None:
    """Write `base`.sigmf-data, then `base`.sigmf-meta. `samples` are complex, or pairs of integers."""
    metadata = make_metadata(samples.real.dtype, sample_rate, center_hz)
    metadata["global"] |= {"core:description": description} if description else {}
    metadata["captures"][0] |= capture_fields or {}
    write_atomically(base.with_name(base.name + DATA_SUFFIX), samples.tobytes())
    write_atomically(base.with_name(base.name + META_SUFFIX), encode_metadata(metadata, annotations))
