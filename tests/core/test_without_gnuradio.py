"""The core without GNU Radio. Where GNU Radio is installed, a subprocess blocks its import."""

import subprocess
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import pytest
from gnuradio import specsense
from support import ROOT, assert_error_message

HAS_GNURADIO = find_spec("gnuradio.gr") is not None
ANALYZE_DEMO = """
from gnuradio import specsense
from gnuradio.specsense.recordings import DEMO
import numpy as np

pairs = np.fromfile(DEMO.with_suffix(".sigmf-data"), np.int8).reshape(-1, 2)
samples = pairs.astype(np.float32).view(np.complex64).ravel() / np.float32(128)
report = list(specsense.analyze(samples, 61.44e6, 2.375e9))[-1]
assert {band.label for band in report.bands} == {"LTE", "NR", "Unknown"}, report
assert "libgnuradio" not in open("/proc/self/maps").read()
"""
IMPORT_BLOCK = """
from gnuradio.specsense.errors import DependencyError

try:
    from gnuradio.specsense import spectrogram
except DependencyError as error:
    sys.exit(str(error))
"""
RUN_APP = f"import runpy; runpy.run_path({str(ROOT / 'apps/spectrum_sense.py')!r}, run_name='__main__')"


def run_without_modules(program, *module_names):
    prelude = f"import sys; sys.modules.update(dict.fromkeys({module_names!r}))\n"
    return subprocess.run([sys.executable, "-c", prelude + program], capture_output=True, text=True)


def test_analyze_detects_demo_signals_without_gnuradio():
    result = run_without_modules(ANALYZE_DEMO, "gnuradio.gr", "pmt")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("program", [IMPORT_BLOCK, RUN_APP], ids=["block", "app"])
def test_dependency_error_names_system_site_packages(program):
    result = run_without_modules(program, "gnuradio.gr", "pmt")
    assert_error_message(result, 1, "GNU Radio", sys.executable, "--system-site-packages")


@pytest.mark.skipif(not HAS_GNURADIO, reason="needs GNU Radio")
@pytest.mark.parametrize("program", [IMPORT_BLOCK, RUN_APP], ids=["block", "app"])
def test_dependency_error_reports_core_only_build(program):
    result = run_without_modules(program, "gnuradio.specsense.specsense_python")
    assert_error_message(result, 1, "built without GNU Radio", "SPECSENSE_WITH_GNURADIO=1")


@pytest.mark.skipif(HAS_GNURADIO, reason="./test.sh imports the checkout")
def test_package_is_imported_from_installed_wheel():
    installed_path = metadata.distribution("gr-specsense").locate_file("gnuradio/specsense/__init__.py")
    assert Path(specsense.__file__).resolve() == Path(installed_path).resolve()
