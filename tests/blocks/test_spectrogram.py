import time

import numpy as np
import pytest
from gnuradio import blocks, gr, specsense
from gnuradio.specsense.blocks._message_block import MessageBlock
from support import generate_noise, make_tag

SAMPLE_RATE, FRAME_SAMPLES, MIN_FRAME_SAMPLES = 1.92e6, 76_800, 3840
LOGGED_ATTRIBUTES = (
    "index",
    "first_sample",
    "sample_count",
    "time_s",
    "center_hz",
    "sample_rate",
    "usable_bandwidth_hz",
    "rx_time",
    "dropped",
)


class FrameLog(MessageBlock):
    def __init__(self, delay_s=0):
        super().__init__("frame_log", "frames", specsense.Frame)
        self.frames, self.delay_s = [], delay_s

    def handle_message(self, frame):
        self.frames.append(
            {name: getattr(frame, name) for name in LOGGED_ATTRIBUTES} | {"lags": frame.lags.copy()}
        )
        time.sleep(self.delay_s)

    def get_values(self, name):
        return [frame[name] for frame in self.frames]


def run_spectrogram(samples, tags=(), max_chunk_size=None, delay_s=0, **parameters):
    flowgraph, log = gr.top_block(), FrameLog(delay_s)
    block = specsense.spectrogram(SAMPLE_RATE, **parameters)
    chunker = blocks.copy(gr.sizeof_gr_complex)
    if max_chunk_size:
        chunker.set_max_noutput_items(max_chunk_size)
    source = blocks.vector_source_c(samples, tags=list(tags))
    flowgraph.connect(source, chunker, block)
    flowgraph.msg_connect(block, "frames", log, "frames")
    flowgraph.run()
    return log, block


def compute_lags(samples):
    return specsense.FrontEnd(SAMPLE_RATE).analyze(samples).lags


@pytest.mark.parametrize("max_chunk_size", [97, 4096, FRAME_SAMPLES, None])
def test_spectrogram_output_is_independent_of_chunk_size(max_chunk_size):
    samples = generate_noise(2 * FRAME_SAMPLES + 9000)
    log, _ = run_spectrogram(samples, max_chunk_size=max_chunk_size)
    assert log.get_values("sample_count") == [FRAME_SAMPLES, FRAME_SAMPLES, 9000]
    for frame, start in zip(log.frames, range(0, len(samples), FRAME_SAMPLES), strict=True):
        assert np.array_equal(frame["lags"], compute_lags(samples[start : start + FRAME_SAMPLES]))


def test_spectrogram_overlaps_remainder_under_2_ms_with_previous_frame():
    samples = generate_noise(FRAME_SAMPLES + 10)
    log, _ = run_spectrogram(samples)
    assert log.get_values("first_sample") == [0, len(samples) - MIN_FRAME_SAMPLES]
    assert np.array_equal(log.frames[1]["lags"], compute_lags(samples[-MIN_FRAME_SAMPLES:]))


@pytest.mark.parametrize("max_chunk_size", [1000, None])
def test_spectrogram_applies_rx_freq_and_rx_rate_tags(max_chunk_size):
    tags = [make_tag(10_000, "rx_freq", 1.8e9), make_tag(30_000, "rx_rate", 1e6)]
    log, _ = run_spectrogram(generate_noise(80_000), tags, max_chunk_size, center_freq=8e8)
    assert log.get_values("sample_count") == [10_000, 20_000, 40_000, 10_000]
    assert log.get_values("center_hz") == [8e8, 1.8e9, 1.8e9, 1.8e9]
    assert log.get_values("sample_rate") == [SAMPLE_RATE, SAMPLE_RATE, 1e6, 1e6]
    assert log.frames[-1]["time_s"] == pytest.approx(30_000 / SAMPLE_RATE + 0.04)


@pytest.mark.parametrize("max_chunk_size", [1000, None])
def test_spectrogram_ends_frame_only_when_rx_bandwidth_changes(max_chunk_size):
    tags = [
        make_tag(5000, "rx_bandwidth", 1.5e6),
        make_tag(10_000, "rx_bandwidth", 1.5e6),
        make_tag(15_000, "rx_freq", 1.8e9),
        make_tag(20_000, "rx_bandwidth", 1_000_000),
        make_tag(25_000, "rx_bandwidth", 0.0),
    ]
    log, _ = run_spectrogram(generate_noise(30_000), tags, max_chunk_size)
    assert log.get_values("first_sample") == [0, 5000, 15_000, 20_000, 25_000]
    assert log.get_values("usable_bandwidth_hz") == [0, 1.5e6, 1.5e6, 1e6, 0]


@pytest.mark.parametrize("invalid_value", [-1.0, float("nan"), float("inf"), "wide"])
def test_spectrogram_keeps_bandwidth_after_invalid_rx_bandwidth_tag(invalid_value):
    tags = [make_tag(0, "rx_bandwidth", 1.5e6), make_tag(5000, "rx_bandwidth", invalid_value)]
    log, block = run_spectrogram(generate_noise(10_000), tags)
    assert log.get_values("usable_bandwidth_hz") == [1.5e6, 1.5e6]
    assert (block.get_failure(), block.get_skipped_sample_count()) == ("", 0)


def test_spectrogram_ends_frame_only_at_rx_time_discontinuity():
    tags = [
        make_tag(0, "rx_time", (1000, 0.5)),
        make_tag(19_200, "rx_time", (1000, 0.51)),
        make_tag(38_400, "rx_time", (1001, 0.0)),
    ]
    log, _ = run_spectrogram(generate_noise(48_000), tags)
    assert log.get_values("sample_count") == [38_400, 9600]
    assert log.get_values("time_s") == pytest.approx([0, 0.5])
    assert log.get_values("rx_time") == pytest.approx([1000.5, 1001], abs=1e-9)


def test_spectrogram_separates_bursts_and_counts_skipped_samples():
    tags = [
        make_tag(0, "packet_len", 5000),
        make_tag(5000, "packet_len", 1000),
        make_tag(6000, "packet_len", 4000),
    ]
    log, block = run_spectrogram(generate_noise(10_000), tags)
    assert (log.get_values("first_sample"), log.get_values("sample_count")) == ([0, 6000], [5000, 4000])
    assert block.get_skipped_sample_count() == 1000


def test_spectrogram_resets_tuning_after_invalid_tags():
    tags = [
        make_tag(5000, "rx_freq", "high"),
        make_tag(10_000, "rx_rate", 61.44),
        make_tag(15_000, "rx_rate", SAMPLE_RATE),
    ]
    log, block = run_spectrogram(generate_noise(20_000), tags, center_freq=8e8)
    assert log.get_values("center_hz") == [8e8, 0, 0]
    assert block.get_skipped_sample_count() == 5000


def test_spectrogram_waits_for_slow_consumer():
    log, _ = run_spectrogram(generate_noise(30 * FRAME_SAMPLES), delay_s=0.01)
    assert log.get_values("index") == list(range(30))


def test_spectrogram_drops_complete_frames_for_slow_consumer():
    log, block = run_spectrogram(generate_noise(30 * FRAME_SAMPLES), delay_s=0.1, when_busy="drop")
    assert block.get_dropped_frame_count() == 30 - len(log.frames) > 0
    assert log.get_values("first_sample") == [FRAME_SAMPLES * index for index in log.get_values("index")]


@pytest.mark.parametrize(("key", "value"), [("rx_freq", 9e8), ("rx_rate", SAMPLE_RATE / 2)])
def test_spectrogram_discards_stale_frames_only_after_tag_with_new_value(key, value):
    tags = [make_tag(0, "rx_freq", 8e8), make_tag(5000, "rx_freq", 8e8), make_tag(10_000, key, value)]
    log, _ = run_spectrogram(generate_noise(3 * FRAME_SAMPLES), tags, stale_frames=2)
    stale_count = 2 * FRAME_SAMPLES if key == "rx_freq" else FRAME_SAMPLES
    assert log.get_values("first_sample")[:3] == [0, 5000, 10_000 + stale_count]


@pytest.mark.parametrize(("key", "value"), [("packet_len", 5000), ("capture", 1)])
def test_spectrogram_keeps_retuned_burst_or_capture(key, value):
    tags = [make_tag(5000, "rx_freq", 9e8), make_tag(5000, key, value)]
    log, _ = run_spectrogram(generate_noise(10_000), tags, center_freq=8e8, stale_frames=2)
    assert log.get_values("center_hz") == [8e8, 9e8]
