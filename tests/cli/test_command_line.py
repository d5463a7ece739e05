import json
import os
import signal
import subprocess
import sys

import numpy as np
import onnx
import pytest
from factories import get_annotation_span
from gnuradio.specsense.detection.model import SHIPPED_MODEL
from gnuradio.specsense.recordings import DEMO
from support import APP, ROOT, assert_error_message, generate_noise, get_reports, load_demo_pairs, run_app

INFINITE_SOURCE = ["/dev/urandom", "--format", "ci8", "--rate", "2M"]


def test_demo_report_matches_ground_truth():
    (report,), annotations = get_reports("--demo"), json.loads(DEMO.read_text())["annotations"]
    expected = sorted({(*get_annotation_span(item), item["core:label"]) for item in annotations})
    labels = [band["label"] for band in report["bands"]]
    assert labels == [label for *_, label in expected] == ["LTE", "NR", "Unknown"]
    for band, (low_hz, high_hz, _) in zip(report["bands"], expected, strict=True):
        assert (band["low_hz"], band["high_hz"]) == pytest.approx((low_hz, high_hz), abs=250e3)
    assert [band["channel_hz"] for band in report["bands"]] == [20e6, 15e6, None]


def test_default_output_is_table():
    lines = run_app("--demo").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["LTE", "NR", "Unknown"]


def test_stdin_gives_same_reports_as_file():
    stdin_reports = get_reports(
        "-", "--format", "cs8", "--rate", "61.44M", "--freq", "2.375GHz", input=load_demo_pairs().tobytes()
    )
    assert stdin_reports == get_reports("--demo")


@pytest.mark.parametrize(
    ("samples", "hint"),
    [
        (generate_noise(200_000), ""),
        (np.zeros(200_000, np.complex64), "silent"),
        (np.clip(30 * generate_noise(200_000).view("f4"), -1, 1), "clipped"),
    ],
    ids=["noise", "silence", "clipped"],
)
def test_empty_table_includes_input_level_hint(samples, hint):
    result = run_app("-", "--format", "cf32", "--rate", "2e6", input=samples.tobytes())
    assert result.stdout.startswith("Nothing found") and hint in result.stdout
    assert result.stdout.count("\n") == 1 + bool(hint)


def test_frames_option_limits_infinite_input():
    assert [report["frame"] for report in get_reports(*INFINITE_SOURCE, "--frames", "3")] == [0, 1, 2]


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        ("missing.cf32 --rate 2M", 1, "No such file"),
        ("empty.cf32 --rate 2M", 1, "no samples"),
        ("short.cf32 --rate 2M", 1, "too short"),
        ("truncated.sigmf-meta", 1, "SigMF metadata"),
        ("short.cf32", 1, "--rate"),
        ("short.cf32 --rate 61.44", 2, "61.44e6"),
        ("short.cf32 --rate 2M --freq 2,35G", 2, "not a frequency"),
        ("--demo --model truncated.sigmf-meta", 1, "ONNX"),
        ("--demo --average 99999999999", 2, "1000"),
        ("- --format cf32 --rate 2M", 1, "2 ms"),
        ("--demo --usable-bandwidth 20", 2, "20M"),
        ("", 2, "SOURCE"),
    ],
)
def test_invalid_input_gives_one_error_message(tmp_path, args, status, message):
    (tmp_path / "empty.cf32").touch()
    generate_noise(100).tofile(tmp_path / "short.cf32")
    (tmp_path / "truncated.sigmf-meta").write_text(DEMO.read_text()[:300])
    result = run_app(*args.split(), cwd=tmp_path, input=b"")
    assert_error_message(result, status, message)
    assert result.stdout == ""


def save_modified_model(path, modify_model):
    model = onnx.load(SHIPPED_MODEL)
    modify_model(model)
    onnx.save(model, path)
    return path


def test_model_option_rejects_other_front_end(tmp_path):
    def double_hop_rate(model):
        (entry,) = model.metadata_props
        entry.value = entry.value.replace('"hop_rate": 15000.0', '"hop_rate": 30000.0')

    assert_error_message(
        run_app("--demo", "--model", save_modified_model(tmp_path / "m.onnx", double_hop_rate)),
        1,
        "hop_rate",
        "30000",
    )


@pytest.fixture
def nan_model(tmp_path):
    def set_bias_to_nan(model):
        (bias,) = (item for item in model.graph.initializer if item.name == "head.bias")
        bias.raw_data = np.full(bias.dims, np.nan, np.float32).tobytes()

    return save_modified_model(tmp_path / "nan.onnx", set_bias_to_nan)


def test_block_exception_ends_infinite_run(nan_model):
    assert_error_message(run_app(*INFINITE_SOURCE, "--json", "--model", nan_model), 1, "NaN")


def test_block_exception_sets_exit_status_of_user_flowgraph(nan_model):
    program = f"""
from gnuradio import blocks, gr, specsense
flowgraph, sense = gr.top_block(), specsense.spectrum_sense(2e6, model={str(nan_model)!r})
flowgraph.connect(blocks.null_source(8), sense)
flowgraph.run()
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert_error_message(result, 1, "NaN")


@pytest.mark.parametrize("stop_cause", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, "closed pipe"])
def test_signal_or_closed_pipe_exits_successfully(stop_cause):
    command = ["env", "--default-signal=HUP", *APP, *INFINITE_SOURCE, "--json"]  # pytest may run under nohup
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        if stop_cause == "closed pipe":
            process.stdout.close()
        else:
            process.send_signal(stop_cause)
            assert all(json.loads(line) for line in process.stdout)
        assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_sigint_interrupts_read_from_stdin():
    command = [*APP, "-", "--format", "cf32", "--rate", "2M", "--json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(generate_noise(100_000).tobytes())
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_full_stdout_device_is_error():
    with open("/dev/full", "w") as full_device:
        result = subprocess.run(
            [*APP, "--demo", "--json"], stdout=full_device, stderr=subprocess.PIPE, text=True, timeout=60
        )
    assert_error_message(result, 1, "No space")


def test_runtime_imports_no_torch_and_disables_telemetry():
    program = """
import os, sys
from gnuradio.specsense.cli.main import main
main(["--demo"])
assert "torch" not in sys.modules and "specsense_train" not in sys.modules
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, capture_output=True)


def test_closed_pipe_still_completes_output_files(tmp_path):
    generate_noise(800_000).tofile(tmp_path / "a.cf32")
    command = [*APP, "a.cf32", "--rate", "1M", "--json", "--list", "list.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdout.close()
    assert (process.returncode, json.loads((tmp_path / "list.json").read_text())["frames"]) == (0, 20)


@pytest.mark.parametrize("is_in_block", [False, True])
def test_verbose_option_prints_traceback(nan_model, is_in_block):
    arguments = ("--demo", "--model", nan_model) if is_in_block else ("missing.sigmf-meta",)
    result = run_app(*arguments, "--verbose")
    assert (result.returncode, result.stdout) == (1, "")
    assert "Traceback" in result.stderr
    assert ("in process_frame" if is_in_block else "in open_recording") in result.stderr
    assert result.stderr.splitlines()[-1].startswith("spectrum_sense.py: ")


def test_version_option_prints_project_version():
    result = run_app("--version")
    name, version = result.stdout.split()
    assert (result.returncode, name) == (0, "gr-specsense")
    assert f'\nversion = "{version}"' in (ROOT / "pyproject.toml").read_text()
    assert f"project(gr-specsense VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()


def test_usable_bandwidth_option_removes_and_cuts_bands():
    (report,) = get_reports("--demo", "--usable-bandwidth", "22M", "--no-cells")
    assert report["usable_bandwidth_hz"] == 22e6
    assert [(band["label"], band["cut"]) for band in report["bands"]] == [("LTE", True), ("NR", False)]
    assert report["bands"][0]["low_hz"] == 2364e6
