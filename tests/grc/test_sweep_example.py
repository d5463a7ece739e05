import json
import subprocess
import sys
from pathlib import Path

from gnuradio import gr
from gnuradio.specsense.radio.stand_in import StandIn, scenes
from support import ROOT


def test_sweep_example_prints_and_saves_signal_list(grcc, tmp_path, monkeypatch):
    # Companion takes seconds to load all in-tree block definitions, so provide only those in use.
    for path in Path(gr.prefix(), "share/gnuradio/grc/blocks").glob("*.yml"):
        if path.name.startswith(("options.", "parameter.", "variable.")) or ".domain." in path.name:
            (tmp_path / path.name).symlink_to(path)
    monkeypatch.setenv("GR_CONF_GRC_GLOBAL_BLOCKS_PATH", str(tmp_path))
    program = grcc(ROOT / "examples" / "pluto_sweep.grc") / "specsense_pluto_sweep.py"
    list_path = tmp_path / "list.json"
    with StandIn(scenes.TWO_CARRIERS) as server:
        options = ["--uri", server.uri, "--low", "2320M", "--high", "2380M", "--list-file", list_path]
        result = subprocess.run(
            [sys.executable, program, *options], capture_output=True, text=True, timeout=120
        )
    assert (result.returncode, result.stderr) == (0, "")
    assert (
        scenes.compute_max_edge_error(json.loads(list_path.read_text())["signals"], scenes.TWO_CARRIERS)
        <= 120e3
    )
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["LTE", "NR", "Analyzed"]
