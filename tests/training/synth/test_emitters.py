"""The power of each synthetic emitter agrees with its label."""

import numpy as np
import pytest
from gnuradio.specsense import FrontEnd
from gnuradio.specsense.phy.lte_downlink import LteCell
from gnuradio.specsense.phy.ofdm import modulate_ofdm
from specsense_train.labels import rasterize_truth
from specsense_train.synth.carriers import CarrierSpec, ReceptionConfig, modulate_carrier
from specsense_train.synth.interferers import INTERFERER_TYPES
from specsense_train.synth.lte_scheduler import draw_lte_grid
from specsense_train.synth.propagation import LinkConfig
from specsense_train.synth.receiver import create_ideal_receiver
from specsense_train.synth.scene import SpectrumBuffer


def test_fully_loaded_carrier_has_labeled_bandwidth_and_snr():
    rng = np.random.default_rng(0)
    cells = [(draw_lte_grid(rng, LteCell(25, 1), np.ones((20, 25), np.float32)), LinkConfig(), 0)]
    (emission,) = modulate_carrier(rng, CarrierSpec("LTE", 5), cells, ReceptionConfig(20, -9000, 9000, 10))
    buffer = SpectrumBuffer(15_360, 20, create_ideal_receiver(15_360))
    buffer.add_emission(rng, emission, 3000, 10)
    (truth,) = buffer.truth
    assert (truth.low_hz, truth.high_hz) == pytest.approx((0.75e6, 5.25e6), abs=2e3)
    psd = (np.abs(buffer.spectrum) ** 2).sum(1)
    is_in_band = (buffer.frequencies_khz >= 750) & (buffer.frequencies_khz <= 5250)
    assert psd[is_in_band].mean() == pytest.approx(10, rel=0.06)
    assert psd[~is_in_band].sum() < 0.01 * psd.sum()


def test_partial_lte_carrier_correlates_with_full_waveform():
    rng = np.random.default_rng(0)
    grid = draw_lte_grid(rng, LteCell(25, 3), np.zeros((10, 25), np.float32))
    grid.data_amplitudes[:] = 0
    reception = ReceptionConfig(10, -700, 9000, 30)  # two thirds of the carrier
    (emission,) = modulate_carrier(rng, CarrierSpec("LTE", 5), [(grid, LinkConfig(), 0)], reception)
    buffer = SpectrumBuffer(7680, 10, create_ideal_receiver(7680))
    buffer.add_emission(rng, emission, 0, 30)
    actual = buffer.to_samples()
    expected = modulate_ofdm(grid.known_symbols.reshape(140, -1), grid.subcarrier_indices, 512, 15)
    correlation = np.abs(np.fft.ifft(np.fft.fft(actual) * np.fft.fft(expected).conj()))
    assert correlation.max() > 0.75 * np.linalg.norm(actual) * np.linalg.norm(expected)


@pytest.mark.parametrize("interferer", INTERFERER_TYPES, ids=lambda interferer: interferer.generator.__name__)
def test_interferer_power_is_inside_label_mask(interferer):
    rng, buffer = np.random.default_rng(1), SpectrumBuffer(20_000, 10, create_ideal_receiver(20_000))
    for emission in interferer.generator(rng, 10, interferer.draw_bandwidth_khz(rng, 18_000)):
        buffer.add_emission(rng, emission, 0, 30)
    frame = FrontEnd(20e6).analyze(buffer.to_samples())
    mask, _ = rasterize_truth(buffer.truth, 20e6, frame.stft_frame_count, frame.columns)
    assert frame.power[mask > 0].sum() > 0.6 * frame.power.sum()
