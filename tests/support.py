"""Helpers that several test packages share. Importing this module does not need GNU Radio."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
from gnuradio.specsense.recordings import DEMO

ROOT = Path(__file__).parent.parent
APP = [sys.executable, str(ROOT / "apps" / "spectrum_sense.py")]
DEMO_RATE, DEMO_CENTER = 61.44e6, 2.375e9
LTE_RATE, LTE_CENTER, LTE_EDGES = 7.68e6, 805.5e6, (803.75e6, 808.25e6)


def run_app(*args, **options):
    """Run the command line and decode its stdout and stderr."""
    result = subprocess.run([*APP, *map(str, args)], capture_output=True, timeout=120, **options)
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    return result


def get_reports(*args, **options):
    result = run_app(*args, "--json", **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def assert_error_message(result, status, *substrings):
    """Assert the exit status, and that stderr is one line that contains every substring."""
    assert (result.returncode, result.stderr.count("\n")) == (status, 1), result.stderr
    assert all(substring in result.stderr for substring in substrings), result.stderr


@cache
def load_demo_pairs():
    """Return the bundled recording as [sample_count, 2] of int8."""
    return np.fromfile(DEMO.with_suffix(".sigmf-data"), np.int8).reshape(-1, 2)


@cache
def render_lte_pairs():
    """Return 40 ms of a loaded, periodic LTE carrier between LTE_EDGES, as [sample_count, 2] of int16."""
    from gnuradio.specsense.radio.stand_in import Signal
    from gnuradio.specsense.radio.stand_in.receiver import Tuning, render_period

    tuning = Tuning(LTE_CENTER, LTE_RATE, LTE_RATE, 50, None, None)
    return np.frombuffer(render_period((Signal("LTE", 806e6, 5),), tuning), "<i2").reshape(-1, 2)


def generate_noise(sample_count, seed=0):
    values = np.random.default_rng(seed).standard_normal(2 * sample_count, np.float32)
    return values.view(np.complex64) * np.float32(0.05)


def make_tag(offset, key, value):
    import pmt
    from gnuradio import gr

    return gr.python_to_tag({"offset": offset, "key": pmt.intern(key), "value": pmt.to_pmt(value)})
