"""The carrier detector, with constructed scores and synthetic signals."""

from functools import cache

import numpy as np
import pytest
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.classes import CLASSES
from gnuradio.specsense.detection.carrier_config import CarrierConfig
from gnuradio.specsense.detection.carrier_detector import CarrierDetector
from gnuradio.specsense.detection.structure import StructureTest
from gnuradio.specsense.geometry import compute_column_edges
from gnuradio.specsense.phy.ofdm import modulate_ofdm
from specsense_train.synth.single_cell import KnownCarrier, render_carriers
from support import generate_noise

RATE_KHZ, SAMPLE_COUNT = 15_360, 614_400
RATE = RATE_KHZ * 1e3
EDGES_HZ = compute_column_edges(RATE, 128)
FREQUENCIES_HZ = np.fft.fftfreq(SAMPLE_COUNT, 1 / RATE)
NOISE = generate_noise(SAMPLE_COUNT)
LTE_10_MHZ, NR_10_MHZ = ("LTE", -4.5, 4.5), ("NR", -4.68, 4.68)


def create_scores(*boxes, probability=1.0):
    """Each box is a label and its edges in MHz."""
    scores = np.zeros((4, 120, 128), np.float32)
    for label, low, high in boxes:
        scores[CLASSES.index(label)] += (
            probability * np.diff(np.clip(EDGES_HZ, low * 1e6, high * 1e6)) / 120e3
        )
    scores[0] = 1 - scores.sum(axis=0)
    return scores


def detect_boxes(samples, *frame_scores, config=None):
    """Return the label and the edges in MHz of each carrier, for each of `frame_scores`."""
    samples = samples.astype(np.complex64)
    detector, frame = CarrierDetector(10, config or CarrierConfig()), FrontEnd(RATE).analyze(samples)
    return [
        [
            (carrier.label, round(carrier.low_hz / 1e6, 2), round(carrier.high_hz / 1e6, 2))
            for carrier in detector.detect_carriers(frame, scores, samples)
        ]
        for scores in frame_scores
    ]


def detect_without_structure(*frame_scores):
    return detect_boxes(NOISE, *frame_scores, config=CarrierConfig(structure=None))


def detect_label(samples, box):
    ((carrier,),) = detect_boxes(samples, create_scores(box))
    return carrier[0]


@cache
def render_carrier(label, **fields):
    return render_carriers(RATE_KHZ, KnownCarrier(label, (7,), **{"channel_mhz": 10} | fields))


def filter_samples(samples, gains):
    return np.fft.ifft(np.fft.fft(samples) * gains)


def generate_video_link(has_zadoff_chu):
    """Generate OFDM on the 3GPP 15 kHz symbol grid, optionally with a Zadoff-Chu symbol in every slot."""
    elements, indices = (
        np.exp(0.5j * np.pi * np.random.default_rng(0).integers(4, size=(560, 601))),
        np.arange(601),
    )
    if has_zadoff_chu:
        elements[3::7] = np.exp(-1j * np.pi * 147 * indices * (indices + 1) / 601)
    return modulate_ofdm(elements.astype(np.complex64), indices - 300, 1024, 15) * NOISE.std() / 10 + NOISE


@pytest.mark.parametrize("load", [0, 1])
@pytest.mark.parametrize(("label", "spacing_khz"), [("LTE", 15), ("NR", 15), ("NR", 30)])
def test_structure_test_accepts_idle_and_loaded_carriers(label, spacing_khz, load):
    samples = render_carrier(label, spacing_khz=spacing_khz, load=load)
    assert detect_label(samples, (label, -4.5, 4.5)) == label


@pytest.mark.parametrize("box", [LTE_10_MHZ, NR_10_MHZ])
@pytest.mark.parametrize("period_ms", [0.5, 5, 20])
def test_structure_test_demotes_periodic_pulses(box, period_ms):
    is_on = np.arange(SAMPLE_COUNT) / RATE_KHZ % period_ms < 0.1
    assert detect_label(NOISE + 20 * generate_noise(SAMPLE_COUNT, 1) * is_on, box) == "Unknown"


@pytest.mark.parametrize("label", ["LTE", "NR"])
@pytest.mark.parametrize("duty", [0.1, 0.3, 0.5, 0.7])
@pytest.mark.parametrize("gate_hz", [14e3, 28e3])
def test_structure_test_demotes_noise_gated_at_symbol_rate(label, duty, gate_hz):
    is_on = np.arange(SAMPLE_COUNT) * gate_hz / RATE % 1 < duty
    gated = filter_samples(generate_noise(SAMPLE_COUNT, 1), np.abs(FREQUENCIES_HZ) < 2.25e6) * is_on
    assert detect_label(NOISE + 40 * gated, (label, -2.25, 2.25)) == "Unknown"


@pytest.mark.parametrize("box", [LTE_10_MHZ, NR_10_MHZ])
def test_structure_test_demotes_link_with_zadoff_chu_symbols(box):
    assert detect_label(generate_video_link(has_zadoff_chu=True), box) == "Unknown"
    assert detect_label(generate_video_link(has_zadoff_chu=False), box) == box[0]


def test_structure_test_demotes_label_of_other_technology():
    assert detect_label(render_carrier("LTE", load=0), NR_10_MHZ) == "Unknown"
    assert detect_label(render_carrier("NR", spacing_khz=30, load=1), LTE_10_MHZ) == "Unknown"


def test_structure_test_demotes_zero_samples():
    assert detect_label(np.zeros(SAMPLE_COUNT), NR_10_MHZ) == "Unknown"


@pytest.mark.parametrize(("is_carrier", "expected_count"), [(True, 1), (False, 6)])
def test_verifier_caches_acceptance_and_backs_off_after_failure(monkeypatch, is_carrier, expected_count):
    calls = []
    monkeypatch.setattr(StructureTest, "check_samples", lambda *_: calls.append(1) or is_carrier)
    detect_boxes(NOISE, *[create_scores(NR_10_MHZ)] * 60)
    assert len(calls) == expected_count


def test_detector_drops_alias_and_keeps_carrier_at_opposite_edge():
    wrapped = render_carrier("LTE", snr_db=30, is_tdd=True) * np.exp(
        2j * np.pi * 6.18e6 / RATE * np.arange(SAMPLE_COUNT)
    )
    antenna_hz = np.where(FREQUENCIES_HZ < -4e6, FREQUENCIES_HZ + RATE, FREQUENCIES_HZ)
    samples = filter_samples(wrapped, 1 / np.sqrt(1 + (antenna_hz / 7e6) ** 8)) + NOISE / NOISE.std() * 0.1
    (carriers,) = detect_boxes(samples, create_scores(("LTE", -8, -4.68), ("LTE", 1.68, 8)))
    assert [carrier[:2] for carrier in carriers] == [("LTE", 1.68)]


def test_detector_demotes_lte_with_sharp_edges_and_nonstandard_width():
    is_inside = np.abs(FREQUENCIES_HZ - 2e6) < 1.8e6
    samples = filter_samples(render_carrier("LTE", snr_db=30), np.where(is_inside, 1, 0))
    assert detect_label(samples + NOISE / NOISE.std() * 0.1, ("LTE", 0.2, 3.8)) == "Unknown"


def test_detector_joins_carrier_across_interferer():
    carrier = render_carrier("LTE", snr_db=18)
    interferer = filter_samples(NOISE, np.abs(FREQUENCIES_HZ - 2e6) < 200e3)
    samples = carrier + interferer * carrier.std() / interferer.std()
    assert detect_boxes(samples, create_scores(("LTE", -4.5, 1.7), ("LTE", 2.3, 4.5))) == [[LTE_10_MHZ]]


def test_detector_separates_carriers_with_signal_in_guard_band():
    carriers = [KnownCarrier("LTE", (pci,), offset_khz=khz) for pci, khz in ((1, -2400), (2, 2400))]
    samples = render_carriers(RATE_KHZ, *carriers)
    interferer = filter_samples(NOISE, np.abs(FREQUENCIES_HZ) < 150e3)
    boxes = [("LTE", -4.65, -0.15), ("LTE", 0.15, 4.65)]
    assert detect_boxes(samples + interferer * samples.std() / interferer.std(), create_scores(*boxes)) == [
        boxes
    ]


@pytest.mark.parametrize("frame_count", [1, 12])
@pytest.mark.parametrize("box", [LTE_10_MHZ, NR_10_MHZ])
def test_detector_reports_carrier_only_in_its_frames(box, frame_count):
    boxes = [[]] * 10 + [[box]] * frame_count + [[]] * 2
    assert detect_without_structure(*(create_scores(*each) for each in boxes)) == boxes


def test_detector_does_not_merge_carriers_with_predecessor():
    boxes = [[LTE_10_MHZ]] * 10 + [[("LTE", -4.75, -0.25), ("LTE", 0.25, 4.75)]] * 2 + [[("LTE", -4, 5)]] * 2
    assert detect_without_structure(*(create_scores(*each) for each in boxes)) == boxes


def test_detector_adds_weak_carrier_by_averaging():
    frame_scores = [create_scores(LTE_10_MHZ, probability=value) for value in [0.95, 0.95, 0.85] * 4]
    actual = detect_without_structure(*frame_scores)
    assert LTE_10_MHZ not in actual[0]
    assert actual[3:] == [[LTE_10_MHZ]] * 9


@pytest.mark.parametrize(("detected_count", "held_count"), [(1, 3), (5, 0)])
def test_detector_holds_idle_nr_unless_every_frame_had_ssb(detected_count, held_count):
    frame_scores = [create_scores(NR_10_MHZ)] * detected_count + [create_scores()] * 5
    actual = detect_boxes(render_carrier("NR", load=0, snr_db=20), *frame_scores)
    assert actual == [[NR_10_MHZ]] * (detected_count + held_count) + [[]] * (5 - held_count)
