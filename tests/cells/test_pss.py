import numpy as np
import scipy.fft
from gnuradio.specsense.cells.config import PssConfig
from gnuradio.specsense.cells.pss import search_pss_over_time
from gnuradio.specsense.cells.sync_signals import NR_15
from support import generate_noise


def test_pss_search_rejects_noise_confined_to_pss_subcarriers():
    config, spectrum = PssConfig(), scipy.fft.fft(generate_noise(2880 * 20))
    spectrum[np.abs(scipy.fft.fftfreq(len(spectrum), 1 / 2880)) > 960] = 0
    (peak,) = search_pss_over_time(NR_15, scipy.fft.ifft(spectrum), np.arange(-4, 5), 1, config)
    assert peak.detection_statistic < config.min_detection_statistic
