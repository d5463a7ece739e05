"""The sources, options, output files and exit statuses of spectrum_sense.py, and the stand-in's options."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
import wave

import numpy as np
import pytest

pytest.importorskip("gnuradio.gr")

DOCUMENTED_OPTIONS = {
    *("--demo", "--freq", "--rate", "--format", "--average", "--frames", "--no-cells", "--emitters"),
    *("--emitter-model", "--model", "--provider", "--json", "--list", "--csv", "--gui", "--plot"),
    *("--annotate", "--zmq", "--sensor", "--zmq-connect", "--record", "--record-limit", "--grc"),
    *("--sweep", "--band", "--gain", "--dwell", "--passes", "--driver", "--reconnect", "--verbose"),
}


def parse_csv_row(row):
    """Convert cells to JSON values, and omit the columns that change between runs or format versions."""
    text_columns = ("label", "pci")
    return {
        column: text if column in text_columns else json.loads(text or "null")
        for column, text in row.items()
        if column not in ("written_utc", "version")
    }


def get_pcis(bands):
    return [cell["pci"] for band in bands for cell in band["cells"]]


def test_help_lists_documented_options(run_app):
    stdout, _ = run_app("--help")
    assert set(re.findall(r"--[a-z-]+", stdout)) >= DOCUMENTED_OPTIONS


def test_demo_prints_table(run_app):
    stdout, _ = run_app("--demo")
    assert "LTE" in stdout and "NR" in stdout


def test_released_frame_gives_released_outputs(
    collect_app_reports,
    recording_path,
    fixture_directory,
    read_csv_rows,
    start_collector,
    unused_port,
    expected_report,
    assert_compatible,
    tmp_path,
):
    endpoint, message = start_collector(f"tcp://127.0.0.1:{unused_port}")
    (tmp_path / "log.csv").write_text("content to replace\n")
    (report,) = collect_app_reports(
        recording_path,
        *("--csv", "log.csv", "--list", "list.json", "--plot", "plot.svg"),
        *("--record", "frames", "--record-limit", "10MB", "--zmq", endpoint, "--sensor", "roof"),
        *("--average", 5, "--provider", "CPUExecutionProvider", "--emitters"),
    )
    assert_compatible(report, expected_report)
    assert_compatible(message.result(), expected_report | {"sensor": "roof", "version": 1})
    assert "<svg" in (tmp_path / "plot.svg").read_text()

    actual_list = json.loads((tmp_path / "list.json").read_text())
    expected_list = json.loads((fixture_directory / "list.json").read_text())
    assert_compatible(actual_list, expected_list)
    exact_arfcns = [signal["arfcn"] for signal in actual_list["signals"] if signal["label"] == "LTE"]
    assert exact_arfcns == [expected_list["signals"][0]["arfcn"]]

    actual_rows, expected_rows = (read_csv_rows(path / "log.csv") for path in (tmp_path, fixture_directory))
    assert expected_rows[0].keys() <= actual_rows[0].keys()
    assert_compatible(
        {"bands": [parse_csv_row({key: row[key] for key in expected_rows[0]}) for row in actual_rows]},
        {"bands": [parse_csv_row(row) for row in expected_rows]},
    )

    (metadata_path,) = (tmp_path / "frames").glob("*.sigmf-meta")
    actual, expected = (json.loads(path.read_text()) for path in (metadata_path, recording_path))
    assert_compatible(actual["global"], {"core:datatype": "ci8", "core:sample_rate": 12e6})
    assert_compatible(actual["captures"], expected["captures"])
    lte_annotation = next(item for item in actual["annotations"] if item["core:label"] == "LTE")
    assert expected["annotations"][0].keys() <= lte_annotation.keys()


def test_annotate_replaces_generated_annotations_and_keeps_others(
    run_app, frame_samples, fixture_directory, tmp_path
):
    frame_samples.tofile(tmp_path / "scene.ci8")
    released = json.loads((fixture_directory / "annotated.sigmf-meta").read_text())
    released["global"]["core:author"] = "A user"
    lte_annotation, nr_annotation, corrected_annotation, _ = released["annotations"]
    corrected_annotation |= {"core:label": "Telemetry", "core:generator": "A user"}
    nr_annotation["core:label"] = "Relabeled"  # an edit is kept, also without a new core:generator
    (tmp_path / "scene.sigmf-meta").write_text(json.dumps(released))

    run_app("scene.sigmf-meta", "--annotate")

    actual = json.loads((tmp_path / "scene.sigmf-meta").read_text())
    assert released["global"].items() <= actual["global"].items()
    assert actual["captures"] == released["captures"]
    generated = [item for item in actual["annotations"] if item["core:generator"] == "gr-specsense"]
    assert [item for item in actual["annotations"] if item not in generated] == [corrected_annotation]
    carriers = {item["core:label"]: item for item in generated if item["core:label"] != "Unknown"}
    assert sorted(item["core:label"] for item in generated if item["core:label"] != "Unknown") == [
        "LTE",
        "Relabeled",
    ]
    for key in ("core:sample_start", "core:sample_count"):
        assert carriers["LTE"][key] == lte_annotation[key]
    for key in ("core:freq_lower_edge", "core:freq_upper_edge"):
        assert carriers["LTE"][key] == pytest.approx(lte_annotation[key], abs=250e3)
    assert "301" in carriers["LTE"]["core:comment"]


@pytest.mark.parametrize("source_type", ["archive", "raw", "wav", "gqrx", "stdin"])
def test_documented_source_gives_released_report(
    source_type,
    collect_app_reports,
    frame_samples,
    recording_path,
    expected_report,
    assert_compatible,
    tmp_path,
):
    int16_samples = 256 * frame_samples.astype("<i2")
    stdin = b""
    if source_type == "archive":
        arguments = ["archive.sigmf"]
        with tarfile.open(tmp_path / arguments[0], "w") as archive:
            for path in (recording_path, recording_path.with_suffix(".sigmf-data")):
                archive.add(path, f"frame/{path.name}")
    elif source_type == "raw":
        arguments = ["samples.cs16", "--rate", "12M", "--freq", "2.14GHz"]
        int16_samples.tofile(tmp_path / arguments[0])
    elif source_type == "wav":
        arguments = ["samples.wav", "--freq", "2140M"]
        with wave.open(str(tmp_path / arguments[0]), "wb") as file:
            file.setparams((2, 2, 12_000_000, 0, "NONE", ""))
            file.writeframes(int16_samples.tobytes())
    elif source_type == "gqrx":
        arguments = ["gqrx_20240101_120000_2140000000_12000000_fc.raw"]
        (frame_samples / np.float32(128)).tofile(tmp_path / arguments[0])
    else:
        arguments = ["-", "--format", "ci8", "--rate", "12e6", "--freq", "2.14e9"]
        stdin = frame_samples.tobytes()
    (report,) = collect_app_reports(*arguments, stdin=stdin)
    assert_compatible(report, expected_report)


def test_model_option_loads_released_segmenter(
    collect_app_reports, recording_path, model_directory, start_collector
):
    endpoint, message = start_collector()
    (report,) = collect_app_reports(
        recording_path.with_suffix(""),
        *("--model", model_directory / "segmenter.onnx", "--no-cells", "--zmq", endpoint, "--zmq-connect"),
    )
    assert [band["label"] for band in report["bands"] if band["label"] != "Unknown"] == ["NR", "LTE"]
    assert message.result()["bands"] == report["bands"]


def test_emitter_model_option_loads_released_model(
    collect_app_reports, generate_device_samples, model_directory, tmp_path
):
    generate_device_samples("Door bell").tofile(tmp_path / "device.cf32")
    reports = collect_app_reports(
        "device.cf32", "--rate", "1M", "--frames", 3, "--emitter-model", model_directory / "emitters.onnx"
    )
    assert [report["frame"] for report in reports] == [0, 1, 2]
    assert "Door bell" in {band["emitter"] for band in reports[-1]["bands"]}


def test_gui_option_ends_at_frame_limit(collect_app_reports):
    assert len(collect_app_reports("--demo", "--gui", "--frames", 1, "--no-cells")) == 1


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["missing.sigmf-meta"], 1), (["--grc", "missing.grc"], 1), ([], 2), (["--demo", "--frames", "x"], 2)],
)
def test_error_sets_documented_exit_status(arguments, status, run_app):
    stdout, stderr = run_app(*arguments, status=status)
    assert (stdout, stderr.count("\n")) == ("", 1)


@pytest.mark.parametrize("driver", ["pyadi", "gr-iio"])
def test_radio_options_tune_stand_in(driver, collect_app_reports, stand_in_uri):
    reports = collect_app_reports(
        stand_in_uri,
        *("--freq", "806M", "--rate", "7.68M", "--gain", 40, "--frames", 2, "--driver", driver, "--verbose"),
    )
    assert [report["center_hz"] for report in reports] == pytest.approx([806e6, 806e6], abs=10)
    assert get_pcis(reports[-1]["bands"]) == [77]


@pytest.mark.parametrize("range_option", [("--sweep", "800M:812M"), ("--band", "B20")])
def test_sweep_options_merge_steps(range_option, run_app, stand_in_uri, tmp_path):
    run_app(
        stand_in_uri, *range_option, "--rate", "7.68M", "--dwell", 1, "--passes", 1, "--list", "list.json"
    )
    signals = json.loads((tmp_path / "list.json").read_text())["signals"]
    (carrier,) = (signal for signal in signals if signal["label"] == "LTE")
    assert (get_pcis([carrier]), carrier["channel_hz"]) == ([77], 3e6)
    assert "B20" in carrier["bands_3gpp"]


def test_stand_in_applies_port_stock_and_fault_options(run_app, start_stand_in, unused_port):
    uri = start_stand_in(
        *(
            "--port",
            unused_port,
            "--signal",
            "NR:3450M:10M",
            "--stock",
            "--fault",
            "close",
            "--fault-after",
            2,
        )
    )
    assert uri == f"ip:127.0.0.1:{unused_port}"
    run_app(uri, "--freq", "5G", "--rate", "1M", "--frames", 1, status=1)  # An AD9363 ends at 3.8 GHz.
    stdout, _ = run_app(
        uri, "--freq", "3450M", "--rate", "1M", "--gain", 30, "--reconnect", 0, "--json", status=1
    )
    assert 1 <= len(stdout.splitlines()) <= 2


def test_stand_in_help_lists_documented_faults():
    command = [sys.executable, "-m", "gnuradio.specsense.radio.stand_in", "--help"]
    stdout = subprocess.check_output(command, text=True, timeout=120)
    assert {"close", "timeout", "stall"} <= set(re.findall(r"\w+", stdout))


def test_python_needs_lists_pip_requirements(checkout):
    from packaging.requirements import Requirement

    command = [sys.executable, checkout / "cmake" / "python_needs.py", "--list"]
    words = subprocess.check_output(command, text=True, timeout=120).split()
    requirements = {requirement.name: requirement for requirement in map(Requirement, words)}
    assert "onnxruntime" in requirements
    assert requirements["numpy"].specifier.contains(np.__version__)


@pytest.mark.parametrize("script", ["run.sh", "test.sh", "training/rebuild.sh"])
def test_documented_script_is_executable(script, checkout):
    assert shutil.which(checkout / script)
