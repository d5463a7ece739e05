"""The simulated data, networks and augmentation of the hybrid examples."""

import numpy as np
import pytest
import torch
from specsense_train.hybrid import MatchedFilter, blur
from specsense_train.studies.hybrid import EXAMPLES, micro_doppler, radar


def build_matched_filter(chirp_rates):
    return MatchedFilter(radar.CHIRP_LENGTH, radar.PULSE_RATE_HZ, radar.SAMPLE_RATE_HZ, *chirp_rates)


def serialize_samples(samples):
    return {sample.numpy().tobytes() for sample in samples}


def count_parameters(network):
    return sum(map(torch.numel, network.parameters()))


def test_radar_echo_focuses_at_scatterer_position_only_with_true_chirp_rates():
    echoes = radar.simulate_echoes(torch.tensor([[[-4.5, 7.5]]]), torch.ones(1, 1))
    image = build_matched_filter(radar.TRUE_CHIRP_RATES)(echoes).abs().detach()[0, 0]
    assert np.unravel_index(image.argmax(), image.shape) == (11, 23)
    assert image.max() == pytest.approx(radar.CHIRP_LENGTH**2, rel=1e-3)
    assert build_matched_filter(radar.INITIAL_CHIRP_RATES)(echoes).abs().max() < image.max() / 4


def test_blur_loss_converges_to_true_chirp_rates():
    echoes = radar.simulate_echoes(torch.tensor([[[0.5, 0.5]]]), torch.ones(1, 1))
    layer = build_matched_filter(radar.INITIAL_CHIRP_RATES)
    optimizer = torch.optim.Adam(layer.parameters(), 0.02, (0.8, 0.9))
    for _ in range(60):
        optimizer.zero_grad()
        blur(layer(echoes)).backward()
        optimizer.step()
    assert layer.rates.tolist() == pytest.approx(radar.TRUE_CHIRP_RATES, rel=0.05)


def test_spectrogram_peaks_at_doppler_shift_of_constant_velocity_target():
    ranges_m = -3 * micro_doppler.PULSE_TIMES_S[None, None]  # a Doppler shift of 200 Hz, PULSE_RATE_HZ / 4
    spectrogram = micro_doppler.compute_spectrogram(micro_doppler.simulate_echoes(ranges_m, torch.ones(1, 1)))
    assert (spectrogram.argmax(2) == micro_doppler.FFT_SIZE * 3 // 4).all()


@pytest.mark.parametrize("name", EXAMPLES)
def test_datasets_are_reproducible_disjoint_and_balanced(name):
    (small_set, _), (test_samples, test_labels) = EXAMPLES[name].create_datasets(20, 0)
    (large_set, _), (second_test_samples, _) = EXAMPLES[name].create_datasets(120, 0)
    assert torch.equal(small_set, large_set[:20]) and torch.equal(test_samples, second_test_samples)
    assert not serialize_samples(large_set) & serialize_samples(test_samples)
    assert test_labels.bincount().min() > 0.7 * test_labels.bincount().max()


@pytest.mark.parametrize("name", ["micro-doppler", "radar"])
def test_plain_network_has_up_to_20_percent_more_parameters(name):
    hybrid_count = count_parameters(EXAMPLES[name].build_network())
    assert hybrid_count <= count_parameters(EXAMPLES[name].build_plain_network()) < 1.2 * hybrid_count


def test_augmentation_commutes_with_precomputed_pca():
    example = EXAMPLES["micro-doppler"]
    spectrograms = torch.rand(2, 1, micro_doppler.FFT_SIZE, micro_doppler.STFT_FRAME_COUNT)
    pca_layer = example.build_network()[0]
    for seed in range(4):
        torch.manual_seed(seed)
        expected = pca_layer(example.augment_batch(spectrograms))
        torch.manual_seed(seed)
        torch.testing.assert_close(example.augment_batch(pca_layer(spectrograms)), expected)
