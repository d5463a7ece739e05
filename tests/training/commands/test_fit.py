import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from gnuradio.specsense.classes import LTE, NR
from gnuradio.specsense.recordings import DEMO
from specsense_train import checkpoints, plots
from specsense_train.recipes import RECIPES


def read_weights(run_directory):
    return checkpoints.read_checkpoint(run_directory / "last.pt")["weights"]


def read_losses(run_directory):
    return checkpoints.read_checkpoint(run_directory / "last.pt")["losses"]


def write_relabelled_demo(directory, new_labels):
    """Write two copies of the demo recording, with the labels replaced according to `new_labels`."""
    metadata = json.loads(DEMO.read_text())
    for annotation in metadata["annotations"]:
        annotation["core:label"] = new_labels.get(annotation["core:label"], annotation["core:label"])
    directory.mkdir()
    for name in "ab":
        (directory / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
        (directory / f"{name}.sigmf-data").symlink_to(DEMO.with_suffix(".sigmf-data"))
    return directory


@pytest.fixture
def evaluate_json(run_trainer, capsys):
    def get_metrics(*arguments):
        capsys.readouterr()
        run_trainer("evaluate", *arguments, "--json")
        return json.loads(capsys.readouterr().out)

    return get_metrics


def test_fit_reduces_loss_and_plots_curves(run_directory):
    losses = read_losses(run_directory)
    assert losses[-1] < 0.8 * losses[0]
    assert (run_directory / "curves.png").stat().st_size > 1000


def test_fit_resumes_after_interrupt_to_same_weights(
    run_trainer, dataset_directory, run_directory, tmp_path, monkeypatch
):
    monkeypatch.setitem(RECIPES, "default", replace(RECIPES["default"], validation_interval_steps=3))
    command = ("fit", dataset_directory, "--out", tmp_path, "--epochs")

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(plots, "plot_loss_curves", raise_interrupt)
        run_trainer(*command, 6, status=130)
    assert len(read_losses(tmp_path)) == 3
    run_trainer(*command, 6)
    torch.testing.assert_close(read_weights(tmp_path), read_weights(run_directory))
    run_trainer(*command, 7, status=1)


def test_fit_saves_no_checkpoint_after_divergence_in_last_step(
    run_trainer, dataset_directory, tmp_path, capsys
):
    options = ("--epochs", 0.01, "--learning-rate", 1e12)
    run_trainer("fit", dataset_directory, "--out", tmp_path, *options, status=1)
    assert "diverged" in capsys.readouterr().err
    assert not (tmp_path / "best.pt").exists()


def test_fit_rejects_more_processes_than_gpus(run_trainer, dataset_directory, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    run_trainer("fit", dataset_directory, "--out", tmp_path, status=1)
    assert "--nproc-per-node 1" in capsys.readouterr().err


def test_fit_under_torchrun_matches_single_process(dataset_directory, run_directory, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    subprocess.run(
        [*launcher, "-m", "specsense_train", "fit", dataset_directory, "--out", tmp_path, "--epochs", "6"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
        check=True,
    )
    assert read_losses(tmp_path) == pytest.approx(read_losses(run_directory), rel=0.02)


def test_fit_with_two_processes_matches_single_process(run_trainer, dataset_directory, tmp_path):
    assert len(list((dataset_directory / "train").iterdir())) >= 2  # at least one shard per process
    for count in (1, 2):
        run_trainer(
            "fit", dataset_directory, "--out", tmp_path / str(count), "--epochs", 3, "--processes", count
        )
    assert read_losses(tmp_path / "2") == pytest.approx(read_losses(tmp_path / "1"), rel=0.02)


def test_fit_reports_worker_error_without_traceback(run_trainer, dataset_directory, tmp_path, capfd):
    copy_directory = shutil.copytree(dataset_directory, tmp_path / "dataset")
    shard_path = next((copy_directory / "train").iterdir())
    shard_path.write_bytes(shard_path.read_bytes()[:-1])
    run_trainer("fit", copy_directory, "--out", tmp_path / "run", "--processes", 2, status=1)
    stderr = capfd.readouterr().err
    assert f"{shard_path} is not a valid shard" in stderr
    assert "Traceback" not in stderr


def test_fine_tuning_moves_prediction_toward_user_labels(run_trainer, evaluate_json, tmp_path):
    # These labels contradict the shipped model, so only training can make the prediction match them.
    recordings = write_relabelled_demo(tmp_path / "recordings", {"LTE": "NR"})
    before = evaluate_json(recordings)
    options = ("--start", "shipped", "--epochs", 30, "--learning-rate", 0.002)
    run_trainer("fit", recordings, "--out", tmp_path / "run", *options)
    after = evaluate_json(recordings, "--model", tmp_path / "run")
    assert before["iou"]["NR"] < 0.5
    assert after["iou"]["NR"] > 0.9
    assert after["confusion"][NR][LTE] < 0.05 * before["confusion"][NR][LTE]
    assert (before["phantoms"], after["phantoms"]) == (2, 0)
    assert after["iou"]["Noise"] > 0.9


def test_fine_tuning_on_recordings_and_scenes_retains_accuracy(
    run_trainer, evaluate_json, dataset_directory, tmp_path
):
    recordings = write_relabelled_demo(tmp_path / "recordings", {"NR": "5g-nr n78", "Unknown": "Wi-Fi"})
    options = ("--out", tmp_path / "run", "--start", "shipped", "--epochs", 1)
    run_trainer("fit", recordings, dataset_directory, *options)
    metrics = evaluate_json(recordings, "--model", tmp_path / "run")
    assert (metrics["frames"], metrics["carriers"], metrics["carriers_found"]) == (2, 4, 1)
    assert metrics["mean_iou"] > 0.9


def test_fit_rejects_resume_with_changed_labels(run_trainer, tmp_path):
    recordings = write_relabelled_demo(tmp_path / "recordings", {})
    command = ("fit", recordings, "--out", tmp_path / "run", "--start", "shipped", "--epochs", 1)
    run_trainer(*command)
    run_trainer(*command)
    (recordings / "a.sigmf-meta").write_text(DEMO.read_text().replace('"LTE"', '"NR"'))
    run_trainer(*command, status=1)
