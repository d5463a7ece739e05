"""The pyadi driver when the server process is killed, suspended or restarted."""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest
from gnuradio.specsense.radio.stand_in import Signal, StandIn
from gnuradio.specsense.radio.stand_in.scenes import compute_max_edge_error, select_strong_bands
from support import APP, assert_error_message, run_app

SERVER_COMMAND = [sys.executable, "-m", "gnuradio.specsense.radio.stand_in", "--signal", "LTE:1G:1.4M"]
CARRIER = Signal("LTE", 1e9, 1.4)
OPTIONS = ["--freq", "1G", "--rate", "3.84M", "--json"]
REPORT_COUNT = 3  # read before and after an outage


@contextmanager
def start_process(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_server_and_app(*options):
    """Yield the server process, its port and the app process."""
    with start_process(*SERVER_COMMAND) as server:
        uri = server.stdout.readline().strip()
        assert uri.startswith("ip:127.0.0.1:")
        with start_process(*APP, uri, *OPTIONS, *options) as app:
            yield server, uri.rpartition(":")[2], app


def read_reports(app, min_rx_time=0):
    """Return all reports up to the REPORT_COUNT-th that was captured after `min_rx_time`."""
    reports = []
    while sum(report["rx_time"] > min_rx_time for report in reports) < REPORT_COUNT:
        line = app.stdout.readline()
        assert line, app.stderr.read()
        reports.append(json.loads(line))
    return reports


def assert_carrier_reported(reports):
    assert len(reports) >= REPORT_COUNT
    for report in reports:
        assert (report["center_hz"], report["sample_rate"], report["duration_s"]) == (1e9, 3.84e6, 0.04)
        assert compute_max_edge_error(select_strong_bands(report), [CARRIER]) <= 120e3


@pytest.mark.parametrize(("signal_number", "reconnect_s"), [(signal.SIGKILL, "0.3"), (signal.SIGSTOP, "0")])
def test_pyadi_exits_with_error_after_reconnect_timeout(signal_number, reconnect_s):
    with start_server_and_app("--reconnect", reconnect_s) as (server, _, app):
        reports = read_reports(app)
        server.send_signal(signal_number)
        reports += map(json.loads, app.stdout)
        (error_line,) = app.stderr.read().splitlines()
        assert (app.wait(), "lost the link" in error_line) == (1, True), error_line
    assert reports[0]["frame"] == 0
    assert_carrier_reported(reports)


def test_pyadi_reports_before_and_after_server_restart():
    with start_server_and_app() as (server, port, app), ExitStack() as stack:
        reports = read_reports(app)
        server.kill()
        server.wait()
        outage_time = time.time()
        stack.enter_context(start_process(*SERVER_COMMAND, "--port", port))
        assert "reconnected" in app.stderr.readline()
        reports += read_reports(app, outage_time)
        app.terminate()
        app.stdout.read()
        assert (app.wait(), app.stderr.read()) == (0, "")
    assert_carrier_reported([report for report in reports if report["rx_time"] < outage_time])
    # The new server starts at another frequency and sample rate, so the driver has reapplied its settings.
    assert_carrier_reported([report for report in reports if report["rx_time"] > outage_time])


def test_pyadi_reports_every_received_frame_before_error():
    with StandIn([], fault="close", fault_after=3) as server:
        result = run_app(server.uri, *OPTIONS, "--reconnect", 0)
    assert_error_message(result, 1, "lost the link")
    assert [json.loads(line)["frame"] for line in result.stdout.splitlines()] == [0, 1, 2]
