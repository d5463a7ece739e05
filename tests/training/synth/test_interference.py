import numpy as np
import pytest
from specsense_train.labels import rasterize_truth
from specsense_train.synth import interference_sources as sources
from specsense_train.synth.carriers import CarrierSpec, ReceptionConfig
from specsense_train.synth.interference import SCENE_TYPE_WEIGHTS, generate_interference_scene
from specsense_train.synth.random_carriers import generate_carrier


def compute_psd(emission):
    """Return the frequencies in kHz and the PSD per kHz after the transmit filter, while transmitting."""
    frequencies_khz = np.fft.fftfreq(len(emission.samples), 1 / emission.rate_khz)
    psd = np.abs(np.fft.fft(emission.samples)) ** 2 / np.count_nonzero(emission.samples) / emission.rate_khz
    gains = emission.transmit_filter(frequencies_khz) if emission.transmit_filter else 1
    return frequencies_khz, psd * gains**2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("generator", "bandwidth_khz"),
    [
        (sources.generate_periodic_pulses, 3600),
        (sources.generate_video_link, 9015),
        (sources.generate_control_hops, 20_000),
        (sources.generate_voice_channel, sources.VOICE_CHANNEL_KHZ),
        (sources.generate_noise_jammer, 500),
        (sources.generate_chirp_jammer, 2000),
    ],
)
def test_source_has_unit_psd_inside_its_label(generator, bandwidth_khz, seed):
    emission = generator(np.random.default_rng(seed), 40, bandwidth_khz)[-1]
    frequencies_khz, psd = compute_psd(emission)
    is_labeled = np.abs(frequencies_khz) <= emission.span_khz[1]
    assert 10 * np.log10(psd[is_labeled].mean()) == pytest.approx(0, abs=2)
    assert psd[is_labeled].sum() > 0.8 * psd.sum()


def test_video_link_has_lte_cyclic_prefix_without_slot_alignment():
    (emission,) = sources.generate_video_link(np.random.default_rng(0), 40, 9015)
    samples, fft_size = emission.samples, emission.rate_khz // 15
    correlation = abs(np.vdot(samples[:-fft_size], samples[fft_size:])) / np.vdot(samples, samples).real
    assert correlation == pytest.approx(1 / 15, abs=0.015)
    slot_phasors = [np.exp(2j * np.pi * start_ms / 0.5) for start_ms, _ in emission.bursts_ms]
    assert abs(np.mean(slot_phasors)) < 0.8


def generate_carriers(spec):
    reception = ReceptionConfig(20, -3000, 3000, 20)
    return [generate_carrier(np.random.default_rng(seed), spec, reception)[0] for seed in range(8)]


def test_carrier_spec_limits_load():
    idle_count, loaded_count = (
        sum(np.count_nonzero(emission.samples) for emission in generate_carriers(spec))
        for spec in (CarrierSpec("NR", 5, max_load=0), CarrierSpec("NR", 5))
    )
    assert idle_count < 0.75 * loaded_count


def test_carrier_spec_requires_tdd():
    emissions = generate_carriers(CarrierSpec("LTE", 1.4, requires_tdd=True))
    assert {emission.metadata["duplex"] for emission in emissions} == {"TDD"}


@pytest.mark.parametrize("seed", range(6))
def test_jammed_carrier_keeps_its_label_under_the_jammer(seed):
    scene = generate_interference_scene(np.random.default_rng(seed), 7680, 20, "jammed")
    carrier, jammer = scene.truth[:2]
    assert jammer.label == "Unknown" != carrier.label
    assert carrier.low_hz < jammer.low_hz < jammer.high_hz < carrier.high_hz
    carriers = [truth for truth in scene.truth if truth.label != "Unknown"]
    actual, expected = (rasterize_truth(truth, 7.68e6, 300, 64)[0] for truth in (scene.truth, carriers))
    assert np.array_equal(actual[expected > 0], expected[expected > 0])


@pytest.mark.parametrize("scene_type", SCENE_TYPE_WEIGHTS)
@pytest.mark.parametrize(("rate_khz", "duration_ms"), [(1920, 40), (20_000, 2)])
def test_interference_scene_is_deterministic_with_labels_inside_frame(scene_type, rate_khz, duration_ms):
    scene, repeated_scene = (
        generate_interference_scene(np.random.default_rng(1), rate_khz, duration_ms, scene_type)
        for _ in range(2)
    )
    assert np.array_equal(scene.samples, repeated_scene.samples)  # also fails on NaN
    for truth in scene.truth:
        assert -rate_khz * 500 <= truth.low_hz < truth.high_hz <= rate_khz * 500
        assert 0 <= truth.start_s < truth.stop_s <= duration_ms / 1e3
