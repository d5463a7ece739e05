"""The options of specsense-train, and released shards, checkpoints and recorded frames."""

import json
import re
import shutil
from importlib import metadata

import numpy as np
import pytest
from gnuradio import specsense

torch = pytest.importorskip("torch")

SHARD_NAME = "field-144-00000-2.safetensors"
# Pixel counts of the fixture network. Rows are true classes in the order Noise, NR, LTE, Unknown.
SHARD_CONFUSION = [[3002, 0, 886, 807], [60, 0, 2340, 0], [180, 780, 358, 62], [8, 0, 41, 116]]
FRAME_CONFUSION = [[2295, 0, 0, 0], [0, 0, 2280, 0], [0, 1320, 0, 0], [0, 0, 0, 105]]

DOCUMENTED_COMMANDS = [
    "synth --out data --preset rough --split train --frames 5 --seed 2 --workers 1 --sigmf",
    "synth --out data --scheduler tcp://127.0.0.1:8786",
    "fit data more --out run --start shipped --epochs 2 --processes 2",
    "fit data --out run --learning-rate 1e-3 --seed 1 --threads 1",
    "fit data --out run --network custom --example-image",
    *(f"fit data --out run --network {name}" for name in ("default", "resnet18", "mobilenetv2", "resnet50")),
    *(f"fit data --out run --recipe {name}" for name in ("default", "long", "example", "brief")),
    "evaluate data --model run --pictures pictures --shortest 10 --json",
    "export run --out mine.onnx",
    "hybrid digits",
    "hybrid micro-doppler --train-size 200 --json",
    "hybrid radar --out radar.onnx",
    "hybrid compare --steps 2400 --seed 100 --out hybrid.png",
    "emitters check devices --plot noise.png --json",
    "emitters learn devices --out mine.onnx --steps 10",
    "emitters fit --work work --out emitters.onnx",
    "emitters evaluate --json",
    "emitters hold-out --work work --json",
    "emitters paper --work work --plot paper.png --json",
]

# Each seed gives short, narrow scenes, which are fast to synthesize.
PRESETS = [
    ("field", 66, ["train", "validation", "test", "quiet"]),
    ("rough", 57, ["train", "validation", "test"]),
    ("refarmed", 35, ["train", "validation", "test"]),
    ("leaky", 259, ["train", "validation", "test"]),
    ("mathworks", 0, ["train", "validation", "test", "mixed"]),
]


@pytest.fixture
def dataset_directory(fixture_directory, tmp_path):
    """A data set with the released shard in each split."""
    for split in ("train", "validation", "test"):
        (tmp_path / "data" / split).mkdir(parents=True)
        shutil.copyfile(fixture_directory / SHARD_NAME, tmp_path / "data" / split / SHARD_NAME)
    return tmp_path / "data"


@pytest.fixture
def evaluate_model(run_trainer):
    def compute_metrics(data_directory, model_path, *options):
        return json.loads(run_trainer("evaluate", data_directory, "--model", model_path, "--json", *options))

    return compute_metrics


def assert_confusion_matches(metrics, expected):
    """Row sums depend only on the stored truth. The tolerance is one column of 60 pixels."""
    np.testing.assert_array_equal(np.sum(metrics["confusion"], axis=1), np.sum(expected, axis=1))
    np.testing.assert_allclose(metrics["confusion"], expected, atol=60)


def test_console_script_is_installed():
    (entry_point, *_) = metadata.entry_points(group="console_scripts", name="specsense-train")
    assert callable(entry_point.load())


@pytest.mark.parametrize("command", DOCUMENTED_COMMANDS)
def test_parser_accepts_documented_command(command, run_trainer):
    # The parser validates the values that precede --help. The help text shows that each option exists.
    help_text = run_trainer(*command.split(), "--help")
    assert set(re.findall(r"--[a-z-]+", command)) <= set(re.findall(r"--[a-z-]+", help_text))


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("export missing --out mine.onnx", 1),
        ("fit data --out run --network missing --help", 2),
        ("synth --out data --split missing", 2),
    ],
)
def test_error_sets_documented_exit_status(command, status, run_trainer):
    run_trainer(*command.split(), status=status)


@pytest.mark.parametrize(("preset", "seed", "splits"), PRESETS, ids=[preset for preset, _, _ in PRESETS])
def test_synth_writes_sigmf_for_documented_splits(preset, seed, splits, run_trainer, tmp_path):
    for split in splits:
        run_trainer(
            "synth",
            "--out",
            split,
            "--preset",
            preset,
            "--split",
            split,
            "--seed",
            seed,
            "--frames",
            1,
            "--sigmf",
        )
        (metadata_path,) = (tmp_path / split).glob("*.sigmf-meta")
        annotations = json.loads(metadata_path.read_text())["annotations"]
        assert annotations
        assert all({"core:label", "specsense:snr_db"} <= annotation.keys() for annotation in annotations)
        shutil.rmtree(tmp_path / split)


def test_synth_resumes_released_dataset(run_trainer, dataset_directory, fixture_directory):
    run_trainer("synth", "--out", dataset_directory, "--split", "test", "--seed", 144, "--frames", 2)
    (shard_path,) = (dataset_directory / "test").glob("*.safetensors")
    assert shard_path.read_bytes() == (fixture_directory / SHARD_NAME).read_bytes()


@pytest.mark.parametrize("model_name", ["segmenter.onnx", "finished", "interrupted/last.pt"])
def test_evaluate_reads_released_shard_and_model(
    model_name, evaluate_model, dataset_directory, model_directory
):
    metrics = evaluate_model(dataset_directory, model_directory / model_name)
    assert (metrics["frames"], metrics["carriers"]) == (2, 3)
    assert_confusion_matches(metrics, SHARD_CONFUSION)
    carriers_by_snr = {step["from_db"]: step["carriers"] for step in metrics["by_snr"] if step["carriers"]}
    assert carriers_by_snr == {-5: 1, 25: 2}


def test_evaluate_reads_released_frame(evaluate_model, recording_path, model_directory, tmp_path):
    metrics = evaluate_model(
        recording_path.parent, model_directory / "segmenter.onnx", "--pictures", "images"
    )
    assert (metrics["frames"], metrics["carriers"]) == (1, 2)
    assert_confusion_matches(metrics, FRAME_CONFUSION)
    assert [step["from_db"] for step in metrics["by_snr"]] == [15]  # From specsense:snr_db.
    assert list((tmp_path / "images").glob("*.png"))


def test_fit_resumes_released_checkpoint(
    run_trainer, evaluate_model, dataset_directory, model_directory, tmp_path
):
    run_directory = shutil.copytree(model_directory / "interrupted", tmp_path / "run")
    released = torch.load(run_directory / "last.pt", weights_only=True)
    run_trainer("fit", dataset_directory, "--out", run_directory, "--epochs", 3, "--learning-rate", 1e-6)
    resumed = torch.load(run_directory / "last.pt", weights_only=True)
    assert released.keys() <= resumed.keys()
    assert resumed["losses"][:-1] == released["losses"]
    # AdamW's step count shows that the optimizer state was restored.
    assert {int(state["step"]) for state in resumed["optimisers"][1]["state"].values()} == {3}
    assert (run_directory / "best.pt").is_file() and (run_directory / "curves.png").is_file()
    assert_confusion_matches(evaluate_model(dataset_directory, run_directory), SHARD_CONFUSION)


@pytest.mark.parametrize("model_name", ["segmenter.onnx", "finished"])
def test_fit_starts_from_released_model(
    model_name, run_trainer, evaluate_model, dataset_directory, model_directory
):
    options = ("--start", model_directory / model_name, "--epochs", 1, "--learning-rate", 1e-7)
    run_trainer("fit", dataset_directory, "--out", "run", *options)
    assert_confusion_matches(evaluate_model(dataset_directory, "run"), SHARD_CONFUSION)


def test_fit_starts_from_shipped_model(run_trainer, evaluate_model, dataset_directory):
    options = ("--start", "shipped", "--epochs", 1, "--learning-rate", 1e-7)
    run_trainer("fit", dataset_directory, "--out", "run", *options)
    shipped_metrics = json.loads(run_trainer("evaluate", dataset_directory, "--json"))
    assert_confusion_matches(evaluate_model(dataset_directory, "run"), shipped_metrics["confusion"])


def test_export_converts_released_checkpoint(
    run_trainer, evaluate_model, dataset_directory, model_directory, frame_samples, tmp_path
):
    run_trainer("export", model_directory / "finished", "--out", "mine.onnx")
    assert_confusion_matches(evaluate_model(dataset_directory, "mine.onnx"), SHARD_CONFUSION)
    (report,) = specsense.analyze(frame_samples, 12e6, model=tmp_path / "mine.onnx", cells=False)
    assert [band.label for band in report.bands if band.label != "Unknown"] == ["NR", "LTE"]
