import json
import re
import subprocess
import sys

import pytest
import yaml
from factories import copy_demo, find_free_port
from gnuradio import specsense
from support import ROOT

DEFINITIONS = {
    path.name.removeprefix("specsense_").removesuffix(".block.yml"): yaml.safe_load(path.read_text())
    for path in (ROOT / "grc").glob("*.block.yml")
}


def test_every_block_has_definition():
    block_names = {path.stem for path in (ROOT / "python/specsense/blocks").glob("[!_]*.py")}
    assert set(DEFINITIONS) == block_names - {"analysis_sink"}  # its parameter is a Python function


@pytest.mark.parametrize("name", DEFINITIONS)
def test_definition_has_category_port_documentation_and_existing_callbacks(name):
    definition = DEFINITIONS[name]
    assert (definition["id"], definition["category"]) == (f"specsense_{name}", "[Spectrum Sense]")
    for port in definition.get("inputs", []) + definition.get("outputs", []):
        assert port["domain"] == "stream" or port["id"] in definition["documentation"]
    for callback in definition["templates"].get("callbacks", []):
        assert hasattr(getattr(specsense, name), re.match(r"\w+", callback)[0])


def test_stages_and_sinks_run_with_default_parameters(grcc, tmp_path):
    meta_path = copy_demo(tmp_path)
    stages = ["recording_source", "spectrogram", "segmenter", "band_extractor", "cell_identifier"]
    stages += ["emitter_classifier", "signal_tracker"]
    sinks = ["csv_sink", "plot_sink", "record_sink", "zmq_sink", "annotation_sink"]
    overrides = {
        "recording_source": {"repeat": "False"},
        "zmq_sink": {"endpoint": f"tcp://127.0.0.1:{find_free_port()}"},
        "annotation_sink": {"file": str(meta_path)},
    }
    blocks = [(f"my_{name}", f"specsense_{name}", overrides.get(name, {})) for name in stages + sinks]
    blocks.append(("samp_rate", "variable", {"value": "32000"}))
    connections = [*zip(stages, stages[1:], ["0", "frames", "scores", *["analysis"] * 3], strict=False)]
    connections += [(stages[-1], sink, "analysis") for sink in sinks]
    states = {"states": {"state": "enabled"}}
    flowgraph = {
        "options": {"parameters": {"id": "defaults", "generate_options": "no_gui", "run_options": "run"}}
        | states,
        "blocks": [
            {"name": name, "id": block_id, "parameters": values} | states for name, block_id, values in blocks
        ],
        "connections": [[f"my_{source}", port, f"my_{sink}", port] for source, sink, port in connections],
        "metadata": {"file_format": 1},
    }
    (tmp_path / "defaults.grc").write_text(yaml.safe_dump(flowgraph))
    subprocess.run(
        [sys.executable, grcc(tmp_path / "defaults.grc") / "defaults.py"], cwd=tmp_path, check=True
    )

    assert ",LTE," in (tmp_path / "spectrum.csv").read_text()
    assert (tmp_path / "spectrum.png").read_bytes().startswith(b"\x89PNG")
    for path in (meta_path, next((tmp_path / "frames").glob("*.sigmf-meta"))):
        assert {"LTE", "NR"} <= {item["core:label"] for item in json.loads(path.read_text())["annotations"]}


@pytest.mark.parametrize("name", ["spectrum_sense", "band_extractor"])
def test_definition_passes_usable_bandwidth_with_default_of_zero(name):
    definition = DEFINITIONS[name]
    defaults = {parameter["id"]: parameter["default"] for parameter in definition["parameters"]}
    assert defaults["usable_bandwidth"] == "0"
    assert "usable_bandwidth=${usable_bandwidth}" in definition["templates"]["make"]
    assert "set_usable_bandwidth(${usable_bandwidth})" in definition["templates"]["callbacks"]
