"""Error reporting and imports of the specsense-train entry point."""

import subprocess
import sys

import pytest
from specsense_train import checkpoints
from specsense_train.commands import export


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corrupt.pt").write_bytes(b"j")
    checkpoints.save_checkpoint(tmp_path / "classifier.pt", {"settings": {}, "weights": {}})


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("fit data --out run --example-image", 2, "--network custom"),
        ("fit data --out run --seed -1", 2, "--seed"),
        ("fit data --out run --epochs nan", 2, "'nan' is not a positive number"),
        ("synth --out data --sigmf --frames 1 --workers 2", 2, "--workers"),
        ("export corrupt.pt --out a.onnx", 1, "not a checkpoint"),
        ("export classifier.pt --out a.onnx", 1, "segmentation network"),
    ],
)
def test_main_reports_invalid_input_in_one_line(run_trainer, capsys, command, status, expected):
    run_trainer(*command.split(), status=status)
    (line,) = capsys.readouterr().err.splitlines()
    assert expected in line


def test_main_reports_unexpected_exception_in_one_line(run_trainer, monkeypatch, capsys):
    def raise_runtime_error(_):
        raise RuntimeError("out of\nmemory")

    monkeypatch.setattr(export, "load_network", raise_runtime_error)
    run_trainer("export", "run", "--out", "a.onnx", status=1)
    assert capsys.readouterr().err == "specsense-train: RuntimeError: out of memory\n"


@pytest.mark.parametrize(
    "command",
    [
        "--verbose export corrupt.pt --out a.onnx",
        "export corrupt.pt --out a.onnx --verbose",
        "--verb export corrupt.pt --out a.onnx",
    ],
)
def test_main_prints_traceback_with_verbose(run_trainer, capsys, command):
    run_trainer(*command.split(), status=1)
    stderr = capsys.readouterr().err
    assert "Traceback" in stderr
    assert "in load_network" in stderr
    assert stderr.splitlines()[-1].startswith("specsense-train: corrupt.pt is not a checkpoint")


def test_main_imports_all_commands_without_gnu_radio():
    # A None entry in sys.modules makes the import of that module fail. --help imports every command.
    script = """import sys
sys.modules.update(dict.fromkeys(["gnuradio.gr", "pmt"]))
from specsense_train.__main__ import main
sys.exit(main(["--help"]))"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "--verbose" in result.stdout
