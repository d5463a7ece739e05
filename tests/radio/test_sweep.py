import numpy as np
import pytest
from gnuradio.specsense.errors import ConfigError, SettingRejectedError
from gnuradio.specsense.radio.sweep import Sweep


def test_sweep_steps_overlap_within_tuning_range():
    centers_hz = Sweep(320e6, 3800e6).plan_centers(20e6, (325e6, 3800e6))
    assert 325e6 <= centers_hz[0] <= 330e6 and 3790e6 <= centers_hz[-1] <= 3800e6
    assert np.diff(centers_hz).max() <= 15.001e6


def test_sweep_repeats_centers_for_dwell_and_passes():
    assert list(Sweep(1, 2, dwell=2, passes=2).iterate_frame_centers([5, 6])) == [5, 5, 6, 6] * 2


def test_sweep_rejects_span_outside_tuning_range():
    with pytest.raises(SettingRejectedError, match="cannot sweep 300 to 400 MHz"):
        Sweep(300e6, 400e6).plan_centers(20e6, (325e6, 3800e6))


@pytest.mark.parametrize("arguments", [(2e9, 1e9), (1e9, np.inf), (1e9, 2e9, 0), (1e9, 2e9, 1, -1)])
def test_sweep_rejects_invalid_parameters(arguments):
    with pytest.raises(ConfigError, match="sweep needs"):
        Sweep(*arguments)
