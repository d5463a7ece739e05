import json
import pickle

from specsense_train import shards


def test_evaluate_prints_untruncated_tables_and_writes_plots(
    run_trainer, dataset_directory, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("COLUMNS", "80")
    run_trainer("evaluate", dataset_directory, "--pictures", tmp_path)
    stdout, metrics = capsys.readouterr().out, json.loads((tmp_path / "figures.json").read_text())
    (total_row,) = [line.split() for line in stdout.splitlines() if line.startswith("All")]
    assert total_row[1:4] == [f"{metrics[key]:.3f}" for key in ("accuracy", "mean_accuracy", "mean_iou")]
    assert "…" not in stdout
    assert all((tmp_path / name).stat().st_size > 1000 for name in ("examples.png", "figures.png"))


def test_evaluate_rejects_min_duration_above_all_frames(run_trainer, dataset_directory, capsys):
    run_trainer("evaluate", dataset_directory, "--shortest", 41, status=1)
    assert "at least 41 ms" in capsys.readouterr().err


def test_evaluate_does_not_execute_pickled_model(
    run_trainer, dataset_directory, pickle_payload, tmp_path, capsys
):
    (tmp_path / "model.onnx").write_bytes(pickle.dumps(pickle_payload))
    run_trainer("evaluate", dataset_directory, "--model", tmp_path / "model.onnx", status=1)
    assert "not a readable ONNX" in capsys.readouterr().err
    assert not pickle_payload.marker_path.exists()


def test_evaluate_does_not_execute_pickled_shard(run_trainer, pickle_payload, tmp_path, capsys):
    (tmp_path / f"a{shards.SUFFIX}").write_bytes(pickle.dumps(pickle_payload))
    run_trainer("evaluate", tmp_path, status=1)
    assert "not a valid shard" in capsys.readouterr().err
    assert not pickle_payload.marker_path.exists()
