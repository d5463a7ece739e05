"""Exported models in spectrum_sense.py. These are the only command tests that need GNU Radio."""

import pytest
from support import get_reports

pytest.importorskip("gnuradio.gr")


def test_exported_model_runs_in_flowgraph(exported_run):
    _, model_path = exported_run
    assert len(get_reports("--demo", "--model", model_path)) == 1
