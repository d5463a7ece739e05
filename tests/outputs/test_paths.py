import json
import os

import pytest
from factories import make_analysis, make_band
from gnuradio.specsense.display.figure import FORMATS
from gnuradio.specsense.errors import OutputError
from gnuradio.specsense.outputs.paths import check_writable
from gnuradio.specsense.outputs.plot import Plot
from gnuradio.specsense.outputs.signal_list import SignalList
from gnuradio.specsense.tracking.history import TrackHistory
from PIL import Image
from support import ROOT


def open_output(path):
    return SignalList(path, TrackHistory()) if path.suffix == ".json" else Plot(path)


@pytest.mark.parametrize("suffix", [*FORMATS, "json"])
def test_check_writable_accepts_empty_file_and_earlier_output(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").touch()
    output = open_output(path)
    output.write_analysis(make_analysis(make_band()))
    output.close()
    assert check_writable(path).stat().st_size > 0


def test_check_writable_accepts_version_1_list(tmp_path):
    (path := tmp_path / "a.json").write_bytes((ROOT / "tests/compatibility/fixtures/list.json").read_bytes())
    assert check_writable(path) == path


@pytest.mark.parametrize("suffix", [*FORMATS, "json"])
def test_output_rejects_file_of_other_program(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if text := {"svg": '<?xml version="1.0"?><svg/>', "json": json.dumps({"signals": []})}.get(suffix):
        path.write_text(text)
    else:
        Image.new("RGB", (8, 8)).save(path)
    with pytest.raises(OutputError, match="exists and is not a"):
        open_output(path)


def test_output_rejects_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "a.json")
    with pytest.raises(OutputError, match="not a signal list"):
        open_output(tmp_path / "a.json")
