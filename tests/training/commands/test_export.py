import numpy as np
import torch
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.detection.model import INPUTS, SHIPPED_MODEL, SegmentationModel
from specsense_train.checkpoints import load_network
from support import generate_noise


def assert_onnx_matches_torch(network, model_path):
    model = SegmentationModel(model_path)
    for sample_rate, duration_ms in [(0.25e6, 2), (1.92e6, 40), (20e6, 13.4), (61.44e6, 40)]:
        frame = FrontEnd(sample_rate).analyze(generate_noise(round(sample_rate * duration_ms / 1e3)))
        with torch.no_grad():
            expected = network(*(torch.tensor(getattr(frame, name))[None] for name in INPUTS))[0]
        np.testing.assert_allclose(model.compute_scores(frame), expected, atol=2e-3)


def test_shipped_model_matches_torch_network_and_parameter_limit():
    assert_onnx_matches_torch(load_network(SHIPPED_MODEL)[1], SHIPPED_MODEL)
    assert SegmentationModel().metadata["parameters"] <= 300_000


def test_export_matches_torch_network(exported_run):
    run_directory, model_path = exported_run
    assert_onnx_matches_torch(load_network(run_directory)[1], model_path)


def test_export_averages_weights(run_trainer, run_directory, tmp_path):
    model_path = tmp_path / "model.onnx"
    run_trainer("export", run_directory, "--average-with", SHIPPED_MODEL, "--out", model_path)
    first, second, actual = (
        load_network(path)[1].state_dict() for path in (run_directory, SHIPPED_MODEL, model_path)
    )
    torch.testing.assert_close(dict(actual), {key: (first[key] + second[key]) / 2 for key in first})


def test_export_omits_local_paths(exported_run):
    _, model_path = exported_run
    assert b"specsense_train" not in model_path.read_bytes()


def test_export_does_not_execute_pickled_code(run_trainer, pickle_payload, tmp_path, capsys):
    torch.save({"weights": pickle_payload}, tmp_path / "best.pt")
    run_trainer("export", tmp_path, "--out", tmp_path / "model.onnx", status=1)
    assert "not a checkpoint" in capsys.readouterr().err
    assert not pickle_payload.marker_path.exists()
