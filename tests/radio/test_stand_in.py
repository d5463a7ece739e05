"""The driver tests depend on the stand-in reproducing the Pluto's stale buffers, gaps and limits."""

import errno

import numpy as np
import pytest
from gnuradio.specsense.radio.stand_in import Signal, StandIn

try:
    import adi
except Exception as error:  # a missing libiio causes several exception types
    pytest.skip(f"cannot import pyadi-iio: {error}", allow_module_level=True)

RATE, BUFFER_SAMPLES = 3_000_000, 30_000


def open_pluto(server, kernel_buffer_count=4):
    sdr = adi.Pluto(server.uri)
    sdr._rxadc.set_kernel_buffers_count(kernel_buffer_count)
    sdr.sample_rate, sdr.rx_lo, sdr.rx_buffer_size = RATE, 2_449_500_000, BUFFER_SAMPLES
    return sdr


def estimate_tone_frequency(samples):
    """Return the baseband frequency of the TX LO leakage, which is at 2450 MHz."""
    return np.fft.fftfreq(len(samples), 1 / RATE)[np.abs(np.fft.fft(samples)).argmax()]


@pytest.mark.parametrize("kernel_buffer_count", [1, 2, 4])
def test_stand_in_returns_stale_buffers_after_retune(kernel_buffer_count):
    with StandIn([], link_rate=3e6) as server:
        sdr = open_pluto(server, kernel_buffer_count)
        sdr.rx()
        sdr.rx_lo = 2_450_800_000
        tones = [round(estimate_tone_frequency(sdr.rx())) for _ in range(5)]
    assert tones == [500_000] * (kernel_buffer_count - 1) + [-800_000] * (6 - kernel_buffer_count)


def test_stand_in_drops_samples_between_buffers_on_slow_link():
    with StandIn([], link_rate=3e6) as server:
        sdr = open_pluto(server)
        buffers = [sdr.rx() for _ in range(9)]
    # The signal period is four buffers, so without gaps buffer n would equal buffer n + 4.
    assert abs(np.fft.fft(np.concatenate(buffers[:4]))).max() > 0.99 * 4 * abs(np.fft.fft(buffers[0])).max()
    assert not all(np.array_equal(buffers[n], buffers[n + 4]) for n in range(5))


def test_ad9363_mode_clamps_bandwidth_and_rejects_frequency():
    with StandIn([], ad9363_mode=True) as server:
        sdr = adi.Pluto(server.uri)
        sdr.rx_rf_bandwidth = 56_000_000
        assert sdr.rx_rf_bandwidth == 20_000_000
        with pytest.raises(OSError) as error_info:
            sdr.rx_lo = 5_800_000_000
        assert (error_info.value.errno, sdr.rx_lo) == (errno.EINVAL, 2_400_000_000)


def test_analog_filter_scales_with_rf_bandwidth():
    def measure_tone_level(bandwidth):
        sdr.rx_rf_bandwidth = bandwidth
        sdr.rx_destroy_buffer()
        return 20 * np.log10(np.abs(np.fft.fft(sdr.rx())).max())

    with StandIn([]) as server:
        sdr = open_pluto(server)
        # The data sheet's filters give -14.8 dB at an offset of 10/9 of the RF bandwidth.
        assert measure_tone_level(450_000) - measure_tone_level(18_000_000) == pytest.approx(-14.8, abs=0.7)


def test_signal_rejects_nonstandard_channel_bandwidth():
    with pytest.raises(ValueError, match=r"1\.4, 3, 5"):
        Signal("LTE", 1e9, 7)
