import numpy as np
import pytest
from gnuradio.specsense.errors import ConfigError
from gnuradio.specsense.radio.stand_in.signals import BIN_HZ, Signal, compute_spectrum


# The duty cycle is the mean PRB load times, for NR, the fraction of symbols that carry downlink.
@pytest.mark.parametrize(
    ("label", "channel_mhz", "duty_cycle"),
    [("LTE", 1.4, 0.83), ("LTE", 10, 0.83), ("NR", 5, 0.56), ("NR", 20, 0.56), ("Unknown", 2, 0.25)],
)
def test_signal_spectrum_has_stated_snr_and_edges(label, channel_mhz, duty_cycle):
    signal = Signal(label, 0, channel_mhz, snr_db=20)
    power = np.abs(compute_spectrum(signal)) ** 2
    frequencies_hz = (np.arange(len(power)) - len(power) // 2) * BIN_HZ
    is_in_band = np.abs(frequencies_hz) <= signal.edges_hz[1]
    assert power[is_in_band].mean() == pytest.approx(100 * duty_cycle, rel=0.15)
    assert power[is_in_band].sum() > 0.98 * power.sum()
    assert power[is_in_band][[*range(2000), *range(-2000, 0)]].mean() > 50 * duty_cycle


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("GSM", 1e9, 1), "not GSM"),
        (("NR", 1e9, 7), "MHz, not 7"),
        (("Unknown", 1e9, 300), "200 MHz, not 300"),
        (("LTE", 1e9, 5, float("nan")), "SNR"),
        (("LTE", 1e9, 5, 20, 504), "503, not 504"),
    ],
)
def test_signal_rejects_invalid_parameter(arguments, message):
    with pytest.raises(ConfigError, match=message):
        Signal(*arguments)
