import json

import onnx
import pytest
from gnuradio.specsense.classification.model import METADATA_KEY, SHIPPED_MODEL, EmitterModel
from gnuradio.specsense.detection.model import SHIPPED_MODEL as SHIPPED_SEGMENTER
from gnuradio.specsense.errors import ModelError


def get_metadata_entry(model):
    (entry,) = [entry for entry in model.metadata_props if entry.key == METADATA_KEY]
    return entry


def test_library_serializes_to_stored_metadata():
    expected = json.loads(get_metadata_entry(onnx.load(SHIPPED_MODEL)).value)
    assert json.loads(EmitterModel().library.to_json()) == expected


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"format_version": 2}, "format_version 2"),
        ({"names": ["one"]}, "input and output shapes"),
        ({"sample_rates": 5}, "not an emitter model"),
    ],
)
def test_emitter_model_rejects_invalid_metadata(tmp_path, overrides, expected_message):
    model = onnx.load(SHIPPED_MODEL)
    entry = get_metadata_entry(model)
    entry.value = json.dumps(json.loads(entry.value) | overrides)
    onnx.save(model, tmp_path / "modified.onnx")
    with pytest.raises(ModelError, match=expected_message):
        EmitterModel(tmp_path / "modified.onnx")


def test_emitter_model_rejects_segmenter_file():
    with pytest.raises(ModelError, match="not an emitter model"):
        EmitterModel(SHIPPED_SEGMENTER)
