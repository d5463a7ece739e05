import json

import pytest
from classification.signals import write_device_recording
from specsense_train.__main__ import main


def test_check_classifies_held_out_files(tmp_path, capsys):
    for name in "12":
        write_device_recording(tmp_path / "bell" / name, 0.5e-3)
        write_device_recording(tmp_path / "plug" / name, 2e-3)
    assert main(["emitters", "check", str(tmp_path), "--folds", "2", "--steps", "150", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert results["by_snr"]["30"] == {"right": 1, "misnamed": 0}


@pytest.mark.parametrize(
    ("recordings", "arguments", "expected_status", "expected_message"),
    [
        ({}, "learn DATA --out OUT.onnx", 1, "one per device"),
        ({"a/1": None}, "learn DATA --out OUT.onnx", 1, "no burst"),
        ({"a/1": 1e-3}, "learn DATA/missing --out OUT.onnx", 1, "No such file"),
        ({"a/1": 1e-3}, "learn DATA --out OUT.txt", 2, ".onnx"),
        ({"a/1": 1e-3}, "learn DATA --out OUT/missing/a.onnx", 2, "cannot write"),
        ({"a\nb/1": 1e-3}, "learn DATA --out OUT.onnx", 1, "rename"),
        ({"a/1": 1e-3}, "check DATA", 1, "requires at least 2"),
        ({"a/1": 1e-3, "a/noise": None}, "check DATA", 1, "noise.sigmf-meta"),
        ({}, "check DATA --folds 1", 2, "at least 2"),
        ({}, "paper", 2, "--work"),
    ],
)
def test_emitters_command_prints_one_error_message_for_invalid_input(
    tmp_path, capsys, recordings, arguments, expected_status, expected_message
):
    for name, pulse_s in recordings.items():
        write_device_recording(tmp_path / name, pulse_s)
    arguments = arguments.replace("DATA", str(tmp_path)).replace("OUT", str(tmp_path / "out"))
    assert main(["emitters", *arguments.split()]) == expected_status
    (message,) = [line for line in capsys.readouterr().err.splitlines() if not line.startswith("Detecting")]
    assert expected_message in message
