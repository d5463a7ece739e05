"""Checks for the optional part of an installation: GNU Radio and the blocks built against it."""

import sys
from importlib.util import find_spec

from .errors import DependencyError


def require_gnuradio() -> None:
    """Raise DependencyError unless GNU Radio and the spectrogram block's bindings are installed."""
    if not find_spec("gnuradio.gr"):
        raise DependencyError(
            f"the blocks and the command line need GNU Radio, which {sys.executable} cannot import; "
            "activate GNU Radio's environment, or create a venv from its Python with "
            "--system-site-packages, and install gr-specsense there"
        )
    if not find_spec(f"{__package__}.specsense_python"):
        raise DependencyError(
            "gr-specsense was built without GNU Radio, which the blocks and the command line need; "
            "uninstall it, then run `SPECSENSE_WITH_GNURADIO=1 pip install --no-cache-dir .` in its checkout"
        )
