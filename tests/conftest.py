import os
from importlib.util import find_spec
from pathlib import Path

import pytest

# Other test files that need GNU Radio call pytest.importorskip("gnuradio.gr").
GNURADIO_TESTS = [
    "blocks",
    "cli",
    "grc",
    "install",
    "compatibility/test_blocks.py",
    "compatibility/test_grc.py",
    "compatibility/test_spectrum_sense_command.py",
]
collect_ignore = [] if find_spec("gnuradio.gr") else GNURADIO_TESTS


@pytest.fixture(scope="session")
def captures():
    """The directory of third-party recordings."""
    if "SPECSENSE_CAPTURES" not in os.environ:
        pytest.skip("SPECSENSE_CAPTURES is not set")
    return Path(os.environ["SPECSENSE_CAPTURES"])
