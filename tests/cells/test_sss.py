import numpy as np
import pytest
from gnuradio.specsense.cells.sss import correlate_sss
from gnuradio.specsense.cells.sync_signals import LTE
from support import generate_noise


@pytest.mark.parametrize("is_real", [False, True])
def test_sss_statistic_has_predicted_false_alarm_rate(is_real):
    sequences = LTE.sss[::3].reshape(168, -1)
    noise = generate_noise(124 * 1500).reshape(-1, 124)
    statistics = np.array([correlate_sss(row.real + 0j if is_real else row, sequences)[0] for row in noise])
    assert (statistics > np.log(168 / 0.02)).mean() < 0.03
    assert (statistics > np.log(168 / 2)).mean() > 0.1
