"""Detects 5G NR, LTE and other signals in a wide band: GNU Radio blocks, and `analyze` for arrays."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

# Libraries read these on import. The first disables onnxruntime's network telemetry; the second stops
# idle OpenBLAS threads from spinning for 100 ms after each call.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
if "onnxruntime" in sys.modules:  # it has already read the environment
    sys.modules["onnxruntime"].disable_telemetry_events()

from ._core import FRONT_END, Frame, FrontEnd, Geometry
from .installation import require_gnuradio

__all__ = ["FRONT_END", "Frame", "FrontEnd", "Geometry"]


def __getattr__(name: str) -> Any:
    """Import each block on first use, so that a headless run loads neither Qt nor libiio."""
    module = f"{__name__}.pipeline" if name == "analyze" else f"{__name__}.blocks.{name}"
    if name.startswith("_") or not find_spec(module):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name != "analyze":
        require_gnuradio()
    return getattr(import_module(module), name)
