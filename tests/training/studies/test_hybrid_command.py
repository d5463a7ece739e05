"""The `specsense-train hybrid` command, with at most 30 training steps."""

import json

import pytest
from specsense_train.__main__ import main
from specsense_train.studies.hybrid import EXAMPLES, comparison, radar


@pytest.mark.parametrize("name", EXAMPLES)
def test_hybrid_command_trains_exports_and_tests(name, tmp_path, capsys):
    path = tmp_path / "model.onnx"
    assert main(["hybrid", name, "--train-size", "96", "--steps", "30", "--json", "--out", str(path)]) == 0
    metrics = json.loads(capsys.readouterr().out)
    assert path.exists()
    assert metrics["onnx_accuracy"] == pytest.approx(metrics["accuracy"], abs=0.005)
    assert ("plain_accuracy" in metrics) == (name != "digits")
    if name == "digits":
        assert metrics["accuracy"] > 0.5
    if name == "radar":
        assert metrics["chirp_rates"] != pytest.approx(radar.INITIAL_CHIRP_RATES, rel=1e-4)


def test_compare_reports_min_train_size_at_which_hybrid_matches_plain_cnn(monkeypatch, tmp_path, capsys):
    def run_fake_experiment(name, train_size, seed, _):
        mean_accuracy = {25: 0.7, 50: 0.85, 100: 0.9}[train_size] if name == "radar" else 0.5
        return {
            "train_size": train_size,
            "accuracy": mean_accuracy + 0.15 * (seed - 1),
            "plain_accuracy": {25: 0.6, 50: 0.8, 100: 0.75}[train_size],
        }

    monkeypatch.setattr("specsense_train.commands.hybrid.run_experiment", run_fake_experiment)
    assert main(["hybrid", "compare", "--train-size", "100", "--json", "--out", f"{tmp_path}/plot.png"]) == 0
    results = json.loads(capsys.readouterr().out)
    expected = {"plain_best": 0.8, "plain_best_size": 50, "hybrid_matches_at": 50}
    assert comparison.summarize_runs(results["radar"]["runs"]) == expected
    assert results["micro-doppler"]["hybrid_matches_at"] is None
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "exit_status", "expected_text"),
    [
        ("sonar", 2, "radar"),
        ("radar --train-size 0", 2, "--train-size"),
        ("radar --seed -1", 2, "--seed"),
        ("radar --out missing/model.onnx", 2, "missing"),
        ("compare --out plot.onnx", 2, ".png"),
        ("digits --train-size 4001", 1, "4000"),
    ],
)
def test_hybrid_command_rejects_invalid_arguments(arguments, exit_status, expected_text, capsys):
    assert main(["hybrid", *arguments.split()]) == exit_status
    (message,) = capsys.readouterr().err.splitlines()
    assert expected_text in message
