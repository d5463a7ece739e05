"""The carrier thresholds in a model's metadata."""

import json
import math

import onnx
import pytest
from gnuradio.specsense.detection.model import METADATA_KEY, SHIPPED_MODEL, SegmentationModel
from gnuradio.specsense.errors import ModelError


def write_model(path, **entries):
    """Write the shipped model with `entries` in its metadata, and no other thresholds."""
    model = onnx.load(SHIPPED_MODEL)
    (entry,) = [entry for entry in model.metadata_props if entry.key == METADATA_KEY]
    metadata = json.loads(entry.value)
    metadata.pop("thresholds", None)
    entry.value = json.dumps(metadata | entries)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("version", [1, 2])
def test_model_without_thresholds_overrides_nothing(version, tmp_path):
    assert SegmentationModel(write_model(tmp_path / "model.onnx", format_version=version)).thresholds == {}


@pytest.mark.parametrize("version", [0, 3, "2", None])
def test_model_rejects_unsupported_format_version(version, tmp_path):
    with pytest.raises(ModelError, match=f"format_version {version}, but this release reads 1 to 2"):
        SegmentationModel(write_model(tmp_path / "model.onnx", format_version=version))


@pytest.mark.parametrize(
    ("thresholds", "expected_message"),
    [
        ([0.9], "must be a JSON object"),
        ({"confidence": 0.9}, "unknown threshold 'confidence'; choose from .*min_bandwidth_hz"),
        ({"min_signal_confidence": 90}, "from 0 to 1, got 90"),
        ({"min_signal_confidence": "0.9"}, "from 0 to 1, got '0.9'"),
        ({"min_signal_confidence": True}, "from 0 to 1, got True"),
        ({"min_bandwidth_hz": -1}, "non-negative number, got -1"),
        ({"min_bandwidth_hz": math.nan}, "got nan"),
        ({"min_bandwidth_hz": math.inf}, "got inf"),
    ],
)
def test_model_rejects_invalid_thresholds(thresholds, expected_message, tmp_path):
    with pytest.raises(ModelError, match=f"model.onnx: .*{expected_message}"):
        SegmentationModel(write_model(tmp_path / "model.onnx", format_version=2, thresholds=thresholds))


def test_export_adds_thresholds_to_those_of_its_input(run_trainer, tmp_path):
    thresholds = {"min_bandwidth_hz": 1e6, "max_confidence_margin": 0.2}
    input_path = write_model(tmp_path / "input.onnx", format_version=2, thresholds=thresholds)
    output_path = tmp_path / "output.onnx"
    run_trainer("export", input_path, "--out", output_path, "--threshold", "max_confidence_margin=0.1")
    model = SegmentationModel(output_path)
    assert model.thresholds == {"min_bandwidth_hz": 1e6, "max_confidence_margin": 0.1}
    assert model.metadata["format_version"] == 2


@pytest.mark.parametrize("option", ["min_bandwidth_hz", "min_bandwidth_hz=nan", "bandwidth=1"])
def test_export_rejects_invalid_threshold_option(option, run_trainer, tmp_path, capsys):
    run_trainer("export", SHIPPED_MODEL, "--out", tmp_path / "model.onnx", "--threshold", option, status=2)
    assert "--threshold" in capsys.readouterr().err
    assert not (tmp_path / "model.onnx").exists()


def test_evaluate_applies_model_thresholds(run_trainer, tmp_path, capsys):
    run_trainer(
        "synth", "--out", tmp_path, "--preset", "mathworks", "--split", "test", "--frames", 1, "--workers", 1
    )
    for thresholds, expected_fraction in [({}, 1), ({"min_bandwidth_hz": 1e9}, 0)]:
        model_path = write_model(tmp_path / "model.onnx", format_version=2, thresholds=thresholds)
        run_trainer("evaluate", tmp_path, "--model", model_path, "--json")
        assert json.loads(capsys.readouterr().out)["carriers_found"] == expected_fraction
