import numpy as np
from gnuradio.specsense.radio.gain import GainControl

WEAK_FRAME, CLIPPED_FRAME = np.full((4, 2), 20, np.int16), np.full((4, 2), -2048, np.int16)


def test_gain_control_increases_after_hold_time_and_keeps_later_clipped_frame():
    control = GainControl(2048)
    gains_db = [control.update_gain(WEAK_FRAME) and control.gain_db for _ in range(8)]
    assert gains_db == [50] * 7 + [56]
    assert control.update_gain(CLIPPED_FRAME)
    assert control.gain_db == 44


def test_gain_control_discards_initial_clipped_frames_until_minimum_gain():
    control = GainControl(2048)
    assert [control.update_gain(CLIPPED_FRAME) for _ in range(6)] == [False] * 5 + [True]
    assert control.gain_db == 0
