"""Tests of pluto_source against the stand-in, on samples and tags unless the analysis is under test."""

import threading

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense import guard
from gnuradio.specsense.blocks._message_block import MessageBlock
from gnuradio.specsense.errors import RadioError, SettingRejectedError
from gnuradio.specsense.radio.stand_in import BoardConfig, Signal, StandIn

RATE = 2.4e6
NARROWBAND_SIGNAL = Signal("Unknown", 1000e6, 0.02, 35)


class FrameCollector(MessageBlock):
    """Collects (center_hz, sample_rate, samples) per frame, until `on_frame(collected)` returns True."""

    def __init__(self, on_frame):
        super().__init__("frames", "frames", specsense.Frame)
        self.on_frame, self.collected, self.done = on_frame, [], threading.Event()

    def handle_message(self, frame):
        if not self.done.is_set():
            self.collected.append((frame.center_hz, frame.sample_rate, frame.samples.copy()))
            if self.on_frame(self.collected):
                self.done.set()


def collect_frames(source, on_frame, when_busy="wait"):
    flowgraph, collector = gr.top_block(), FrameCollector(on_frame)
    spectrogram = specsense.spectrogram(RATE, when_busy=when_busy)
    flowgraph.connect(source, spectrogram)
    flowgraph.msg_connect(spectrogram, "frames", collector, "frames")
    collector.spectrogram = spectrogram
    flowgraph.start()
    waiter = threading.Thread(target=lambda: (flowgraph.wait(), collector.done.set()))
    waiter.start()
    collector.done.wait(100)
    flowgraph.stop()
    waiter.join()
    guard.raise_failure()
    return collector


def post_command(source, message):
    source.to_basic_block()._post(pmt.intern("command"), pmt.to_pmt(message))


def compute_power_fraction(samples, offset_hz):
    power = np.abs(np.fft.fft(samples)) ** 2
    return power[np.abs(np.fft.fftfreq(len(samples), 1 / RATE) - offset_hz) < 30e3].sum() / power.sum()


def test_pluto_source_outputs_no_stale_frame_in_200_retunes():
    centers = [1000e6 + offset for offset in (-800e3, -400e3, 200e3, 600e3, 900e3)]
    retune_count = 0

    def request_retune(collected):
        nonlocal retune_count
        retune_count += len(collected) > 1 and collected[-1][0] != collected[-2][0]
        post_command(source, {"freq": centers[len(collected) % 5]})
        return retune_count == 200

    with StandIn([Signal("Unknown", 1000e6, 0.02, 45)]) as server:
        source = specsense.pluto_source(server.uri, centers[0], RATE, gain=45)
        collected = collect_frames(source, request_retune).collected
    assert retune_count == 200
    # The signal's ten bursts contain nearly all the power, so one stale burst would fail this.
    assert min(compute_power_fraction(samples, 1000e6 - center) for center, _, samples in collected) > 0.93


def test_pluto_source_tags_bursts_with_read_back_settings():
    with StandIn([NARROWBAND_SIGNAL]) as server:
        source = specsense.pluto_source(server.uri, 1000e6 + 0.4, RATE, gain=30.4, type="ci16")
        flowgraph, head, sink = gr.top_block(), blocks.head(4, 3 * 96_000), blocks.vector_sink_i()
        flowgraph.connect(source, head, sink)
        flowgraph.run()
    tags = {}
    for tag in map(gr.tag_to_python, sink.tags()):
        tags.setdefault(tag.offset, {})[tag.key] = tag.value
    times = [sum(burst_tags.pop("rx_time")) for burst_tags in tags.values()]
    expected = {"rx_freq": 1000e6, "rx_rate": RATE, "rx_gain": 30, "packet_len": 96_000}
    expected["rx_bandwidth"] = 2_187_500
    assert tags == dict.fromkeys((0, 96_000, 192_000), expected)
    assert np.diff(times).min() >= 0.04  # frames cannot overlap


def test_pluto_source_applies_2r2t_limit_and_usable_bandwidth():
    messages = []
    with StandIn([], board=BoardConfig(is_2r2t=True)) as server:
        source = specsense.pluto_source(server.uri, 1e9, notify=messages.append, usable_bandwidth=10e6)
        flowgraph, sink = gr.top_block(), blocks.vector_sink_c()
        flowgraph.connect(source, blocks.head(gr.sizeof_gr_complex, 1), sink)
        flowgraph.run()
    tags = {tag.key: tag.value for tag in map(gr.tag_to_python, sink.tags())}
    assert (tags["rx_rate"], tags["rx_bandwidth"], len(messages)) == (30.72e6, 10e6, 1)


def test_pluto_source_configures_and_restores_device():
    with StandIn([]) as server:
        device = server.device
        device.values |= {"quadrature": "0", "gain_mode": "fast_attack"}
        original, active = device.values.copy(), {}
        source = specsense.pluto_source(server.uri, 1e9, RATE)
        collect_frames(source, lambda _: not active.update(device.values, buffers=device.kernel_buffer_count))
    expected = {"tx_off": "1", "gain_mode": "manual", "bandwidth": "2400000", "quadrature": "1", "buffers": 1}
    assert {name: active[name] for name in expected} == expected
    # The FIR is disabled again, but its taps cannot be unloaded.
    assert device.values | {"fir": ""} == original
    assert device.kernel_buffer_count == 4


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"center_freq": 5.8e9}, "from 325 to 3800 MHz, not 5800"),
        ({"center_freq": 2e9, "gain": 73}, "from -3 to 71 dB"),
        ({"sweep": (3e9, 4.2e9)}, "from 325 to 3800 MHz, so it cannot sweep"),
        ({"center_freq": 1e9, "sample_rate": 100e6}, "to 61.44 MS/s"),
    ],
)
def test_pluto_source_rejects_out_of_range_setting_and_restores_device(settings, expected_message):
    with StandIn([], ad9363_mode=True) as server:
        original = server.device.tuning
        with pytest.raises(SettingRejectedError, match=expected_message):
            specsense.pluto_source(server.uri, **settings)
        assert (server.device.tuning, server.device.kernel_buffer_count) == (original, 4)


def test_pluto_source_ignores_invalid_commands_and_applies_valid_ones():
    messages = []
    with StandIn([]) as server:
        source = specsense.pluto_source(server.uri, 1e9, RATE, notify=messages.append)
        for message in ({"freq": 7e9}, {"freq": "high"}, 3.5, {"gain": 99}, {"gain": "auto"}):
            post_command(source, message)
        source.to_basic_block()._post(
            pmt.intern("command"), pmt.cons(pmt.intern("rate"), pmt.from_long(3_000_000))
        )
        collected = collect_frames(source, lambda collected: collected[-1][1] == 3e6).collected
    assert {center for center, _, _ in collected} == {1e9}
    assert len(collected[-1][2]) == 120_000
    assert len(messages) == 4
    assert any("70 to 6000 MHz" in line for line in messages)


def test_pluto_source_does_not_modify_busy_device():
    with StandIn([]) as server:
        original = server.device.tuning
        server.buffer_lock.acquire()
        with pytest.raises(RadioError, match="in use"):
            specsense.pluto_source(server.uri, 1e9)
        assert server.device.tuning == original


@pytest.mark.parametrize(("gain", "is_clipped"), [(None, False), (50, True)])
def test_pluto_source_avoids_clipping_unless_gain_is_fixed(gain, is_clipped):
    with StandIn([Signal("LTE", 1e9, 1.4, 70)]) as server:
        collected = collect_frames(
            specsense.pluto_source(server.uri, 1e9, RATE, gain), lambda collected: len(collected) == 2
        ).collected
    peaks = [np.abs(samples.view(np.float32)).max() for _, _, samples in collected]
    assert all((peak > 0.999) == is_clipped and peak > 0.1 for peak in peaks)


@pytest.mark.parametrize("fault", ["close", "timeout"])
def test_pluto_source_reconnects_and_notifies(fault):
    messages = []
    with StandIn([], fault=fault, fault_after=2) as server:
        original = server.device.tuning
        source = specsense.pluto_source(server.uri, 1e9, RATE, notify=messages.append)
        collected = collect_frames(source, lambda collected: len(collected) == 4).collected
        assert server.device.tuning == original  # as saved by the first connection, not by the second
    assert [len(samples) for _, _, samples in collected] == [96_000] * 4
    assert len(messages) == 1
    assert "reconnected" in messages[0]


def test_slow_consumer_drops_complete_frames_and_counts_them():
    def block_first_frame(collected):
        while len(collected) == 1 and server.buffers_sent < 16:
            threading.Event().wait(0.01)
        return len(collected) == 12

    with StandIn([]) as server:
        collector = collect_frames(specsense.pluto_source(server.uri, 1e9, RATE), block_first_frame, "drop")
    assert collector.spectrogram.get_dropped_frame_count() >= 3
    assert {len(samples) for _, _, samples in collector.collected} == {96_000}


@pytest.mark.parametrize(("usable_bandwidth", "is_alias_reported"), [(0, False), (61.44e6, True)])
def test_spectrum_sense_excludes_alias_region_by_rx_bandwidth_tag(usable_bandwidth, is_alias_reported):
    # The second carrier is 32 MHz above the center, so it aliases to -29.44 MHz.
    signals, reports = [Signal("LTE", 1005e6, 10), Signal("LTE", 1032e6, 1.4, 50)], []
    with StandIn(signals) as server:
        source = specsense.pluto_source(server.uri, 1000e6, 61.44e6, gain=40)
        sense = specsense.spectrum_sense(61.44e6, cells=False, usable_bandwidth=usable_bandwidth)
        flowgraph = gr.top_block()
        sink = specsense.analysis_sink(lambda analysis: reports.append(analysis.report))
        flowgraph.connect(source, blocks.head(gr.sizeof_gr_complex, 2_457_600), sense)
        flowgraph.msg_connect(sense, "analysis", sink, "analysis")
        flowgraph.run()
    guard.raise_failure()
    (report,) = reports
    assert any(band.low_hz < 1005e6 < band.high_hz for band in report.bands)
    assert any(band.low_hz < 970.56e6 < band.high_hz for band in report.bands) == is_alias_reported
    if not is_alias_reported:
        assert report.usable_bandwidth_hz == 56e6
        assert all(972e6 <= band.low_hz < band.high_hz <= 1028e6 for band in report.bands)
