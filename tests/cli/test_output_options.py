import csv
import json
import os
import socket

import numpy as np
import pytest
from factories import copy_demo, find_free_port, open_subscriber, read_plot_rows, read_svg_texts
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.radio.stand_in import StandIn
from support import LTE_RATE, assert_error_message, get_reports, render_lte_pairs, run_app


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--csv", "copy.sigmf-data"], 2, "overwrite the input"),
        (["--csv", "symlink.csv"], 2, "overwrite the input"),
        (["--plot", "hard_link.png"], 2, "overwrite the input"),
        (["--csv", "other.sigmf-meta"], 2, "overwrite a recording"),
        (["--csv", "a.png", "--plot", "./a.png"], 2, "the file of --csv"),
        (["--csv", "a.json", "--list", "~/a.json"], 2, "the file of --csv"),
        (["--csv", "other.dat"], 2, "not a CSV log"),
        (["--plot", "other.pdf"], 2, "not a plot"),
        (["--list", "other.json"], 2, "not a signal list"),
        (["--csv", "missing/a.csv"], 1, "No such file"),
        (["--csv", "."], 1, "Is a directory"),
        (["--csv", "-"], 2, "--json"),
        (["--plot", "a.doc"], 2, ".png"),
        (["--list", "a.txt"], 2, ".json"),
        (["--zmq", "5555"], 2, "tcp://ADDRESS:PORT"),
        (["--sensor", "roof"], 2, "needs --zmq"),
        (["--record", "copy.sigmf-data"], 1, "is a file"),
        (["--record", "frames", "--record-limit", "500"], 2, "500M"),
    ],
)
def test_invalid_output_gives_one_error_and_modifies_no_file(
    tmp_path, monkeypatch, capsys, options, status, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    os.symlink(copy_demo(tmp_path), "symlink.csv")
    os.link("copy.sigmf-data", "hard_link.png")
    for name in ("other.dat", "other.pdf", "other.json"):
        (tmp_path / name).write_text("{}")
    original_files = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    assert main(["copy", *options]) == status
    stdout, stderr = capsys.readouterr()
    assert (stdout, stderr.count("\n"), message in stderr) == ("", 1, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()} == original_files
    assert not (tmp_path / "frames").exists()


def test_output_does_not_overwrite_file_on_stdin(tmp_path):
    (path := tmp_path / "samples.bin").write_bytes(bytes(10**5))
    with path.open("rb") as file:
        result = run_app("-", "--format", "ci8", "--rate", "1M", "--csv", path, stdin=file)
    assert_error_message(result, 2, "the input")
    assert path.stat().st_size == 10**5


def test_output_does_not_overwrite_other_recording(tmp_path):
    (tmp_path / "b.cf32").write_bytes(b"samples!")
    assert_error_message(run_app("--demo", "--csv", tmp_path / "b.cf32"), 2, "a recording")
    assert (tmp_path / "b.cf32").read_bytes() == b"samples!"


def test_csv_option_continues_log_of_pipe(tmp_path):
    options = "-", "--format", "ci16", "--rate", LTE_RATE, "--no-cells", "--csv", tmp_path / "a.csv"
    for _ in range(2):
        assert run_app(*options, input=render_lte_pairs().tobytes()).returncode == 0
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [row["frame"] for row in rows if row["label"] == "LTE"] == ["0", "0"]


def test_zmq_option_delivers_single_frame_to_waiting_subscriber():
    endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    with open_subscriber() as subscriber:
        subscriber.connect(endpoint)
        (report,) = get_reports("--demo", "--zmq", endpoint, "--sensor", "roof")
        assert subscriber.recv_json() == {"version": 1, "sensor": "roof"} | report


def test_zmq_option_reports_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as server:
        endpoint = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        assert_error_message(run_app("--demo", "--zmq", endpoint), 1, "in use")


def test_record_option_saves_radio_frames_that_training_reads(tmp_path):
    from specsense_train import annotated_recordings, shards

    with StandIn() as pluto:
        tuning = "--freq", "806M", "--rate", "15.36M"
        result = run_app(pluto.uri, *tuning, "--frames", 3, "--record", tmp_path, "--record-limit", "6MB")
    assert result.returncode == 0
    assert "limit of 6 MB" in result.stderr
    recordings = annotated_recordings.find_recordings(tmp_path)
    assert len(recordings) == 2
    assert {"core:datetime", "specsense:gain_db"} <= json.loads(recordings[0].read_text())["captures"][
        0
    ].keys()
    (shard,) = annotated_recordings.convert_to_shards(recordings[0], tmp_path / "frame")
    (truth,) = shards.read_shard(shard).truth
    (carrier,) = (signal for signal in truth if signal.label == "LTE")
    assert np.allclose((carrier.low_hz, carrier.high_hz), (-4.5e6, 4.5e6), atol=2e5)


def test_plot_option_lists_each_carrier_of_sweep_once(tmp_path):
    with StandIn() as pluto:
        sweep = "--sweep", "1800M:1845M", "--rate", "30.72M", "--dwell", 1
        result = run_app(pluto.uri, *sweep, "--plot", tmp_path / "a.svg")
    assert result.returncode == 0
    assert "Observation time at each tuning (ms)" in read_svg_texts(tmp_path / "a.svg")
    rows = read_plot_rows(tmp_path / "a.svg")
    assert [bandwidth for *_, bandwidth in rows if bandwidth[0].isdigit()] == ["20", "10"]
    assert rows == [tuple(line.split()[:4]) for line in result.stdout.splitlines()[2 : 2 + len(rows)]]
    assert result.stdout.splitlines()[2 + len(rows)].startswith("Analyzed")
