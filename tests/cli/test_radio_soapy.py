"""The SoapySDR driver with the real gr-soapy and soapy_test_module.cc, which is opened by its driver name."""

import ctypes
import ctypes.util
import gc
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr, soapy, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.errors import RadioError, SettingRejectedError
from gnuradio.specsense.radio.drivers.soapy import SoapyConfig, SoapyDriver
from gnuradio.specsense.radio.request import RadioRequest
from gnuradio.specsense.radio.stand_in import StandIn, scenes
from gnuradio.specsense.radio.stand_in.receiver import Tuning, render_period
from gnuradio.specsense.radio.sweep import Sweep
from support import assert_error_message, get_reports, run_app

RATE, LOW_RATE = 7.68e6, 1e6
STEP_CENTERS_HZ = [1002.5e6 + 5e6 * step for step in range(5)]


def list_loadable_modules():
    """Return the paths that SoapySDR would load. This call loads none of them."""
    library, path_count = ctypes.CDLL(ctypes.util.find_library("SoapySDR")), ctypes.c_size_t()
    library.SoapySDR_listModules.restype = ctypes.POINTER(ctypes.c_char_p)
    paths = library.SoapySDR_listModules(ctypes.byref(path_count))
    return {Path(os.fsdecode(path)) for path in paths[: path_count.value]}


@pytest.fixture(scope="module", autouse=True)
def module_directory(tmp_path_factory):
    """Compiling needs SoapySDR's headers, which Debian has in libsoapysdr-dev."""
    directory = tmp_path_factory.mktemp("soapy")
    source_path, module_path = Path(__file__).with_name("soapy_test_module.cc"), directory / "test_module.so"
    compiler = os.environ.get("CXX", "c++")
    subprocess.run(
        [compiler, "-std=c++17", "-shared", "-fPIC", source_path, "-o", module_path, "-lSoapySDR"], check=True
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOAPY_SDR_ROOT", str(directory))
        patch.setenv("SOAPY_SDR_PLUGIN_PATH", str(directory))
        if list_loadable_modules() != {module_path}:
            pytest.skip("other SoapySDR modules are loadable, and could access real radios")
        yield directory


@pytest.fixture(autouse=True)
def closed_device():
    """The test module rejects a second open, and a flowgraph's reference cycles can keep the first."""
    gc.collect()


def format_address(model="generic", **arguments):
    options = "".join(f",{key}={value}" for key, value in arguments.items())
    return f"soapy:driver=specsense_test,model={model}{options}"


def open_driver(address, center_hz=1e9, notify=pytest.fail, config=None, **settings):
    return SoapyDriver(RadioRequest(address, center_hz, **settings), notify, config)


def write_staggered_periods(directory, sample_rate):
    for center_hz in STEP_CENTERS_HZ:
        period = render_period(scenes.STAGGERED, Tuning(center_hz, sample_rate, sample_rate, 50, None, None))
        (np.frombuffer(period, "<i2") / np.float32(2048)).tofile(directory / f"{center_hz:.0f}.cf32")


@contextmanager
def run_flowgraph(*chain):
    flowgraph = gr.top_block()
    flowgraph.connect(*chain)
    flowgraph.start()
    try:
        yield
    finally:
        flowgraph.stop()
        flowgraph.wait()
        flowgraph.disconnect_all()
    guard.raise_failure()


def wait_until(condition):
    deadline_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.01)


def test_soapy_ends_frame_at_overflow_and_reports_read_back_settings(tmp_path):
    write_staggered_periods(tmp_path, RATE)
    address = format_address(directory=tmp_path, overflow_at=round(0.06 * RATE), max_bandwidth=5e6)
    start_time = time.time()
    result = run_app(address, "--freq", "1012.5M", "--rate", RATE, "--gain", 40.5, "--frames", 3, "--json")
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, result.stderr) == (0, "")
    assert [report["duration_s"] for report in reports] == [0.04, 0.02, 0.04]
    assert {(report["gain_db"], report["usable_bandwidth_hz"]) for report in reports} == {(40, 5e6)}
    assert all(start_time < report["rx_time"] < time.time() for report in reports)
    error_hz = scenes.compute_max_edge_error(scenes.select_strong_bands(reports[-1]), scenes.STAGGERED[2:3])
    assert error_hz <= 120e3


def test_soapy_discards_queued_samples_after_retune(tmp_path):
    write_staggered_periods(tmp_path, 9e6)
    reports = get_reports(format_address(directory=tmp_path), *scenes.STAGGERED_OPTIONS, "--rate", "9M")
    assert [report["center_hz"] for report in reports] == STEP_CENTERS_HZ
    assert not any(map(scenes.is_stale, reports))
    assert {(report["gain_db"], report["usable_bandwidth_hz"]) for report in reports} == {(50, 6.75e6)}


def test_soapy_fails_after_stall_timeout():
    address, config = format_address(stall_at=80_000), SoapyConfig(stall_timeout_s=0.3)
    driver, sink = open_driver(address, config=config, sample_rate=LOW_RATE), blocks.vector_sink_c()
    with run_flowgraph(*driver.blocks, sink):
        wait_until(lambda: sink.nitems_read(0) == 80_000)
        with pytest.raises(RadioError, match="stopped sending"):
            wait_until(driver.check_stall)


@pytest.mark.parametrize("sweep", [None, Sweep(1000e6, 1002e6, dwell=1)])
def test_soapy_detects_unreported_loss_from_arrival_rate(sweep):
    messages, sink = [], blocks.vector_sink_c()
    address = format_address("lime", rate_fraction=0.7)
    driver = open_driver(address, notify=messages.append, sample_rate=LOW_RATE, sweep=sweep)
    with run_flowgraph(*driver.blocks, sink):
        wait_until(lambda: driver.lost_duration_s)
        sample_count = sink.nitems_read(0)
        wait_until(lambda: sink.nitems_read(0) > sample_count + 40_000)
    (message,) = messages
    assert "without reporting an overflow" in message
    times = [sum(tag.value) for tag in map(gr.tag_to_python, sink.tags()) if tag.key == "rx_time"]
    assert times[-1] - times[0] > sample_count / LOW_RATE + 0.2  # rx_time includes the lost samples


def test_spectrogram_setter_skips_stale_frames_of_untagged_soapy_retune(tmp_path):
    """The configuration that docs/radios.md gives for the Soapy Source in Companion."""
    for center_mhz in (100, 200):
        np.full(40_000, center_mhz / 1000, np.complex64).tofile(tmp_path / f"{center_mhz}000000.cf32")
    device_arguments = format_address(directory=tmp_path).removeprefix("soapy:")
    source = soapy.source(device_arguments, "fc32", 1, "", "", [""], [""])
    source.set_frequency(0, 100e6)
    frames, sense = [], specsense.spectrum_sense(LOW_RATE, 100e6, stale_frames=7, cells=False)
    sink = specsense.analysis_sink(
        lambda analysis: frames.append((analysis.report.center_hz, np.unique(analysis.frame.samples.real)))
    )
    flowgraph = gr.top_block()
    flowgraph.connect(source, sense)
    flowgraph.msg_connect(sense, "analysis", sink, "analysis")
    flowgraph.start()
    try:
        wait_until(lambda: frames)
        sense.set_center_freq(200e6)
        source.set_frequency(0, 200e6)
        wait_until(lambda: frames[-1][0] == 200e6)
    finally:
        flowgraph.stop()
        flowgraph.wait()
        flowgraph.disconnect_all()
    assert all(values == pytest.approx([center_hz / 1e9]) for center_hz, values in frames)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("generic", (23.04e6, 12, 50, "")),
        ("hackrf", (20e6, 8, 32, "")),
        ("rtlsdr", (2.4e6, 8, 25, "")),
        ("lime", (23.04e6, 12, 36, "LNAW")),
        ("lime_mini", (23.04e6, 12, 36, "Auto")),
        ("b200", (23.04e6, 12, 38, "RX2")),
    ],
)
def test_soapy_selects_defaults_without_driver_name(model, expected):
    driver = open_driver(format_address(model))
    assert (driver.settings["sample_rate"], driver.adc_bits, driver.gain_db, driver.antenna) == expected
    assert not driver.blocks[0].get_gain_mode(0)


@pytest.mark.parametrize(
    ("gain_db", "expected"), [(None, [0, 16, 16]), (58, [0, 32, 26]), (102, [0, 40, 62]), (110, [14, 40, 56])]
)
def test_hackrf_amplifier_is_enabled_only_above_lna_and_vga_range(gain_db, expected):
    source = open_driver(format_address("hackrf"), gain_db=gain_db).blocks[0]
    assert [source.get_gain(0, name) for name in ("AMP", "LNA", "VGA")] == expected


@pytest.mark.parametrize(
    ("arguments", "sample_rate", "expected_clock_hz"),
    [({}, 56e6, 56e6), ({}, 7.68e6, 61.44e6), ({"master_clock_rate": 16e6}, 8e6, 16e6)],
)
def test_b200_master_clock_is_multiple_of_sample_rate(arguments, sample_rate, expected_clock_hz):
    source = open_driver(format_address("b200", **arguments), sample_rate=sample_rate).blocks[0]
    assert (source.get_sample_rate(0), source.get_master_clock_rate()) == (sample_rate, expected_clock_hz)


def test_soapy_sweep_steps_follow_narrowest_bandwidth():
    def get_max_step(max_bandwidth, usable_bandwidth_hz):
        gc.collect()
        address, sweep = format_address(max_bandwidth=max_bandwidth), Sweep(1000e6, 1060e6)
        return max(
            np.diff(open_driver(address, sweep=sweep, usable_bandwidth_hz=usable_bandwidth_hz).centers_hz)
        )

    assert [get_max_step(8e6, None), get_max_step(8e6, 4e6), get_max_step(8e6, 20e6)] == [6e6, 3e6, 6e6]


def test_antenna_option_selects_port_and_status_shows_it():
    result = run_app(
        format_address("lime"), "--freq", "1G", "--rate", "1M", "--antenna", "LNAH", "--frames", 1
    )
    assert (result.returncode, "antenna LNAH" in " ".join(result.stdout.split())) == (0, True), result.stderr


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("generic", {"center_hz": 2e9}, "24 to 1700 MHz"),
        ("lime", {"antenna": "RX2"}, "no antenna 'RX2'; it has LNAL, LNAH, LNAW"),
        ("b200", {"sample_rate": 100e6}, "nearest sample rate is 61.44 MS/s"),
        ("hackrf", {"gain_db": 120}, "0 to 116 dB"),
    ],
)
def test_soapy_rejects_unsupported_setting(model, settings, expected):
    with pytest.raises(SettingRejectedError, match=expected):
        open_driver(format_address(model), **settings)


def test_plutosdr_device_string_opens_pyadi_driver():
    with StandIn([], fault="close", fault_after=1) as server:
        address = f"soapy:driver=plutosdr,uri={server.uri}"
        result = run_app(address, "--freq", "1G", "--rate", "1M", "--reconnect", 0, "--json")
    assert_error_message(result, 1, f"lost the link to {server.uri}")
    assert json.loads(result.stdout)["center_hz"] == 1e9
