import numpy as np
import pytest
import scipy.special
from specsense_train.synth.channels import Channel, load_profiles


@pytest.mark.parametrize(
    ("name", "expected_spread"),
    [("EPA", 43), ("EVA", 357), ("ETU", 991)] + [(name, 1) for name in load_profiles() if "DL" in name],
)
def test_profile_has_3gpp_rms_delay_spread(name, expected_spread):
    profile = load_profiles()[name]
    variance = np.cov(profile["delays"], aweights=10 ** (np.array(profile["powers"]) / 10), bias=True)
    assert np.sqrt(variance) == pytest.approx(expected_spread, rel=0.02)


def test_channel_has_unit_power_and_jakes_autocorrelation():
    rng, times_ms, channel = np.random.default_rng(0), np.linspace(0, 8, 9), Channel("EVA", 100)
    gains = np.array([channel.draw_response(rng, times_ms, np.zeros(1))[:, 0] for _ in range(2000)])
    expected = scipy.special.j0(2 * np.pi * 0.1 * times_ms)
    np.testing.assert_allclose(np.mean(gains * gains[:, :1].conj(), 0), expected, atol=0.07)
