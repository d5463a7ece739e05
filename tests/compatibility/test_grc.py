"""The released GRC block definitions, and a flowgraph that was saved with them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("gnuradio.gr")

import yaml

RELEASED_DEFINITIONS = json.loads((Path(__file__).parent / "fixtures" / "grc_blocks.json").read_text())

# Runs the generated flowgraph until its sources end. The variables' setters call the blocks' callbacks.
DRIVER_PROGRAM = """
import sys
from PyQt5 import QtWidgets

application = QtWidgets.QApplication([])
from all_blocks import all_blocks

flowgraph = all_blocks(uri=sys.argv[1], endpoint=sys.argv[2])
flowgraph.set_samp_rate(12e6)
flowgraph.set_average(2)
flowgraph.set_title("Another title")
flowgraph.set_limit(20)
flowgraph.run()
application.processEvents()
"""


@pytest.mark.parametrize("block_id", RELEASED_DEFINITIONS)
def test_block_definition_keeps_released_parameters_and_ports(block_id, checkout):
    definition = yaml.safe_load((checkout / "grc" / f"{block_id}.block.yml").read_text())
    released = RELEASED_DEFINITIONS[block_id]
    assert definition["id"] == block_id
    parameters = {parameter["id"]: parameter for parameter in definition.get("parameters", [])}
    for parameter_id, expected in released["parameters"].items():
        actual = parameters[parameter_id]
        assert actual["dtype"] == expected["dtype"], parameter_id
        assert set(expected.get("options", [])) <= set(actual.get("options", [])), parameter_id
        # A flowgraph that omits a parameter gets its default.
        if "default" in expected:
            assert actual["default"] == expected["default"], parameter_id
    for direction in ("inputs", "outputs"):
        assert set(released[direction]) <= {
            port.get("id", "stream") for port in definition.get(direction, [])
        }


@pytest.mark.parametrize("name", ["demo", "pluto", "pluto_sweep", "emitters", "logger"])
def test_documented_example_exists(name, checkout):
    assert (checkout / "examples" / f"{name}.grc").is_file()


def test_released_flowgraph_compiles_and_runs(
    checkout,
    fixture_directory,
    recording_path,
    stand_in_uri,
    start_collector,
    read_csv_rows,
    expected_report,
    assert_compatible,
    tmp_path,
):
    flowgraph_path = shutil.copyfile(fixture_directory / "all_blocks.grc", tmp_path / "all_blocks.grc")
    block_ids = {block["id"] for block in yaml.safe_load(flowgraph_path.read_text())["blocks"]}
    assert RELEASED_DEFINITIONS.keys() <= block_ids
    recording_path.write_text(json.dumps(json.loads(recording_path.read_text()) | {"annotations": []}))
    environment = os.environ | {
        "GRC_BLOCKS_PATH": str(checkout / "grc"),
        "HOME": str(tmp_path),
        "QT_QPA_PLATFORM": "offscreen",
    }

    def run_python(*arguments):
        process = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, timeout=180
        )
        assert process.returncode == 0, (process.stdout + process.stderr).decode()

    run_python(shutil.which("grcc"), "-o", tmp_path, flowgraph_path)
    endpoint, message = start_collector()
    run_python("-c", DRIVER_PROGRAM, stand_in_uri, endpoint)

    assert_compatible(message.result(), expected_report | {"sensor": "roof"})
    assert [row["pci"] for row in read_csv_rows(tmp_path / "log.csv") if row["pci"]] == ["301", "500"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    (recorded_path,) = (tmp_path / "frames").glob("*.sigmf-meta")
    for path in (recording_path, recorded_path):
        labels = {annotation["core:label"] for annotation in json.loads(path.read_text())["annotations"]}
        assert labels == {"LTE", "NR", "Unknown"}
    signals = json.loads((tmp_path / "survey.json").read_text())["signals"]
    assert [cell["pci"] for signal in signals for cell in signal["cells"]] == [77]
