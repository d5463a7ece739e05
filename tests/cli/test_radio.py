"""The command line with the pyadi-iio and gr-iio clients, against the stand-in."""

import json
import os
import pty
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.radio.stand_in import BoardConfig, Signal, StandIn, scenes
from support import APP, assert_error_message, get_reports, run_app

DRIVERS = ["pyadi", "gr-iio"]
CLOSED_PORT_URI = "ip:127.0.0.1:1"
NARROWBAND_OPTIONS = ("--freq", "1012.5M", "--rate", "7.68M")


@pytest.mark.parametrize("driver", DRIVERS)
def test_driver_reports_carriers_and_restores_device(driver):
    with StandIn(scenes.TWO_CARRIERS) as server:
        original_tuning = server.device.tuning
        reports = get_reports(server.uri, *scenes.TWO_CARRIERS_OPTIONS, "--frames", 2, "--driver", driver)
        assert (server.device.tuning, server.device.kernel_buffer_count) == (original_tuning, 4)
    assert [(report["center_hz"], report["sample_rate"], report["duration_s"]) for report in reports] == [
        (2350e6, 61.44e6, 0.04)
    ] * 2
    assert (
        max(
            scenes.compute_max_edge_error(scenes.select_strong_bands(report), scenes.TWO_CARRIERS)
            for report in reports
        )
        <= 120e3
    )


@pytest.mark.parametrize("driver", DRIVERS)
def test_driver_runs_on_board_variant_and_reports_gain_and_host_time(driver):
    board = BoardConfig(is_2r2t=True, has_decimator=False, initial_sample_rate=520_999, is_iiod_v1=True)
    start_time = time.time()
    with StandIn([], board=board) as server:
        original_values = server.device.values.copy()
        result = run_app(
            server.uri, "--freq", "1G", "--gain", 30.4, "--frames", 2, "--driver", driver, "--json"
        )
        assert server.device.values | {"fir": ""} == original_values
    assert_error_message(result, 0, "limited to 30.72 MS/s", "2r2t")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(report["gain_db"], report["usable_bandwidth_hz"]) for report in reports] == [(30, 28e6)] * 2
    assert start_time < reports[0]["rx_time"] < reports[1]["rx_time"] - 0.039 < time.time()


def test_sweep_lists_each_carrier_once_without_false_positives(tmp_path):
    with StandIn(scenes.WIDEBAND) as server:
        result = run_app(server.uri, *scenes.WIDEBAND_OPTIONS, "--dwell", 1, "--list", tmp_path / "list.json")
    assert (result.returncode, result.stderr) == (0, "")
    assert "gain is too low" not in result.stdout and "clipped" not in result.stdout
    entries = json.loads((tmp_path / "list.json").read_text())["signals"]
    assert scenes.compute_max_edge_error(entries, scenes.WIDEBAND) <= 120e3
    assert [entry["channel_hz"] / 1e6 for entry in entries] == [
        carrier.channel_mhz for carrier in scenes.WIDEBAND
    ]
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith(("LTE", "NR", "Unknown"))]
    assert [(row[0], float(row[3])) for row in rows] == [
        (carrier.label, carrier.channel_mhz) for carrier in scenes.WIDEBAND
    ]


@pytest.mark.parametrize("is_iiod_v1", [False, True])
def test_gr_iio_discards_stale_buffers_after_retune(is_iiod_v1):
    # The link is slower than the ADC, so the kernel's queue fills with stale buffers.
    with StandIn(scenes.STAGGERED, link_rate=25e6, board=BoardConfig(is_iiod_v1=is_iiod_v1)) as server:
        reports = get_reports(server.uri, *scenes.STAGGERED_OPTIONS, "--passes", 2, "--driver", "gr-iio")
    assert [report["center_hz"] for report in reports] == [1002.5e6 + 5e6 * step for step in range(5)] * 2
    assert not any(map(scenes.is_stale, reports))


def test_sweep_with_narrower_usable_bandwidth_leaves_no_gap():
    options = ("--sweep", "1000M:1003M", "--rate", "3.84M", "--usable-bandwidth", "1M", "--dwell", 1)
    with StandIn([]) as server:
        reports = get_reports(server.uri, *options, "--driver", "gr-iio")
    assert [(report["center_hz"], report["usable_bandwidth_hz"]) for report in reports] == [
        (1000.375e6 + 0.75e6 * step, 1e6) for step in range(4)
    ]


def test_gr_iio_reports_received_frames_before_link_error():
    with StandIn(scenes.STAGGERED, fault="close", fault_after=3) as server:
        result = run_app(server.uri, *NARROWBAND_OPTIONS, "--gain", 50, "--driver", "gr-iio", "--json")
    assert_error_message(result, 1, "stopped sending")
    assert [json.loads(line)["frame"] for line in result.stdout.splitlines()] == [0, 1, 2]


def test_gr_iio_rejects_out_of_range_frequency():
    with StandIn([], ad9363_mode=True) as server:
        assert_error_message(
            run_app(server.uri, "--freq", "5.8G", "--driver", "gr-iio"), 1, "325 to 3800 MHz"
        )


def test_ad9363_mode_warns_and_limits_usable_bandwidth():
    with StandIn([Signal("LTE", 1842e6, 10), Signal("LTE", 1854e6, 10, 30)], ad9363_mode=True) as server:
        result = run_app(server.uri, "--freq", "1843M", "--frames", 1, "--json")
    assert_error_message(result, 0, "limited to 20 MHz", "AD9364")
    bands = json.loads(result.stdout)["bands"]
    carrier, cut = next(band for band in bands if band["label"] == "LTE"), bands[-1]
    assert all(1833e6 <= band["low_hz"] < band["high_hz"] <= 1853e6 for band in bands)
    assert scenes.compute_max_edge_error([carrier], server.signals[:1]) <= 120e3
    assert (cut["high_hz"], cut["cut"]) == (1853e6, True)


def test_band_option_sweeps_downlink_and_hints_at_low_gain():
    with StandIn([Signal("LTE", 742.5e6, 5, 42)]) as server:  # bands 12, 17 and 85 all contain it
        result = run_app(server.uri, "--band", "B17", "--rate", "23.04M", "--dwell", 1, "--gain", 15)
    assert result.returncode == 0, result.stderr
    assert "B17 5815" in result.stdout.replace("~", "")
    assert "gain is too low" in result.stdout


def test_live_table_redraws_and_sigint_restores_device():
    master_fd, terminal = pty.openpty()
    with StandIn([Signal("LTE", 1012.5e6, 5, 60)]) as server:
        original_tuning, terminal_output = server.device.tuning, b""
        with subprocess.Popen(
            [*APP, server.uri, *NARROWBAND_OPTIONS, "--gain", "60"],
            stdout=subprocess.PIPE,
            stderr=terminal,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "100"},
        ) as process:
            os.close(terminal)
            while terminal_output.count(b"frames/s") < 2:
                terminal_output += os.read(master_fd, 4096)
            process.send_signal(signal.SIGINT)
            with suppress(OSError):  # EIO when the app closes the terminal
                while os.read(master_fd, 4096):
                    pass
            stdout = process.stdout.read()
        os.close(master_fd)
        assert (process.returncode, server.device.tuning) == (0, original_tuning)
    assert b"\x1b[1A" in terminal_output  # cursor up: the table is redrawn
    for expected in (b"of the time observed", b"frames dropped", b"lower the gain"):
        assert expected in terminal_output and expected in stdout


def test_unreachable_radio_gives_error_message():
    assert_error_message(run_app(CLOSED_PORT_URI, "--freq", "1G"), 1, "cannot connect", CLOSED_PORT_URI)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ([CLOSED_PORT_URI], "exactly one of"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--band", "n78"], "exactly one of"),
        ([CLOSED_PORT_URI, "--sweep", "2G:1G"], "must be ascending"),
        ([CLOSED_PORT_URI, "--sweep", "700:2700M"], "unit on each end"),
        ([CLOSED_PORT_URI, "--sweep", "1G"], "not a range"),
        ([CLOSED_PORT_URI, "--band", "n999"], "not a 3GPP band"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--rate", "100M"], "61.44 MS/s"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--gain", "nan"], "--gain"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--dwell", "3"], "require --sweep"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--list", "capture.sigmf-data"], "must end in .json"),
        ([CLOSED_PORT_URI, "--freq", "1G", "--antenna", "RX2"], "only to a SoapySDR radio"),
        (["--demo", "--sweep", "1G:2G"], "requires a radio"),
    ],
)
def test_invalid_radio_options_give_usage_error(args, expected, capsys):
    assert main(args) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert expected in line
