import subprocess
import sys

import numpy as np
import pytest
from gnuradio import specsense
from gnuradio.specsense import inference
from gnuradio.specsense.detection.model import SHIPPED_MODEL
from gnuradio.specsense.errors import ConfigError, ModelError

onnxruntime = inference.onnxruntime
MOCK_PROVIDER = "MockExecutionProvider"


@pytest.mark.parametrize(
    ("protobuf_field", "expected"),
    [(b"\x08\x63", "IR version 99"), (b"\x42\x04\x0a\x00\x10\x63", "opset 99")],
)
def test_open_session_names_version_that_needs_newer_onnxruntime(tmp_path, protobuf_field, expected):
    path = tmp_path / "future.onnx"
    path.write_bytes(SHIPPED_MODEL.read_bytes() + protobuf_field)
    with pytest.raises(ModelError, match=f"{expected}, which needs a newer onnxruntime"):
        inference.open_session(path)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_open_session_rejects_other_file_types(tmp_path, content):
    (path := tmp_path / "other.onnx").write_bytes(content)
    with pytest.raises(ModelError, match="not a readable ONNX model"):
        inference.open_session(path)


@pytest.mark.parametrize("raises_exception", [True, False])
def test_open_session_rejects_failing_provider(monkeypatch, capsys, raises_exception):
    create_session = onnxruntime.InferenceSession._create_inference_session

    def create_cpu_session(self, providers, *args):
        if raises_exception and providers == [MOCK_PROVIDER]:
            raise RuntimeError("no device")
        create_session(self, [inference.DEFAULT_PROVIDER], *args)

    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", create_cpu_session)
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: [MOCK_PROVIDER, inference.DEFAULT_PROVIDER]
    )
    with pytest.raises(ConfigError, match=MOCK_PROVIDER + (".*no device" if raises_exception else "")):
        inference.open_session(SHIPPED_MODEL, MOCK_PROVIDER)
    assert capsys.readouterr().out == ""


def test_session_does_not_fall_back_when_provider_fails_during_run(monkeypatch, capsys):
    def raise_provider_failure(*_):
        raise onnxruntime.capi._pybind_state.EPFail("device lost")

    monkeypatch.setattr(onnxruntime.capi._pybind_state.InferenceSession, "run", raise_provider_failure)
    with pytest.raises(ModelError, match="CPUExecutionProvider: device lost"):
        specsense.analyze(np.ones(10_000, np.complex64), 1e6)
    assert capsys.readouterr().out == ""


def test_import_disables_telemetry_of_loaded_onnxruntime():
    # The subprocess inherits ORT_DISABLE_TELEMETRY, so it sends nothing in either case.
    program = """
from unittest.mock import patch
import onnxruntime
with patch.object(onnxruntime, "disable_telemetry_events") as disable:
    import gnuradio.specsense
disable.assert_called()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)
