import numpy as np
import pytest
from gnuradio.specsense import FrontEnd
from specsense_train.synth.interferers import generate_dab
from specsense_train.synth.receiver import add_digital_noise, create_ideal_receiver, draw_receiver
from specsense_train.synth.scene import SpectrumBuffer
from support import generate_noise


@pytest.mark.parametrize("seed", range(4))
def test_low_cost_receiver_aliases_adjacent_signal_without_label(seed):
    def receive_adjacent_signal(is_low_cost):
        rng = np.random.default_rng(seed)
        buffer = SpectrumBuffer(10_000, 4, draw_receiver(rng, 10_000, is_low_cost))
        buffer.add_emission(rng, *generate_dab(rng, 4, 1536), 7500, 40)
        assert not buffer.truth
        return buffer.frequencies_khz, (np.abs(buffer.spectrum) ** 2).sum(1)

    frequencies_khz, psd = receive_adjacent_signal(is_low_cost=True)
    assert psd[np.abs(frequencies_khz + 2500) < 800].sum() > 0.95 * psd.sum() > 0
    assert not receive_adjacent_signal(is_low_cost=False)[1].any()


def test_digital_noise_has_period_of_1_ms():
    buffer = SpectrumBuffer(2000, 4, create_ideal_receiver(2000))
    add_digital_noise(np.random.default_rng(0), buffer.spectrum)
    periods = buffer.to_samples().reshape(4, -1)
    assert periods.std() > 1
    np.testing.assert_allclose(periods[1:], periods[:-1], atol=1e-3)


def test_scene_noise_has_feature_variance_of_gaussian_noise():
    buffer = SpectrumBuffer(15_360, 40, create_ideal_receiver(15_360))
    buffer.add_noise(np.random.default_rng(0))
    actual = FrontEnd(15.36e6).analyze(buffer.to_samples())
    expected = FrontEnd(15.36e6).analyze(generate_noise(614_400))
    assert actual.spectrum.std() == pytest.approx(expected.spectrum.std(), rel=0.1)
    np.testing.assert_allclose(actual.lags.std((0, 2)), expected.lags.std((0, 2)), rtol=0.25)
