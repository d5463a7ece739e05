import numpy as np
import pytest
from gnuradio.specsense.radio.clock import ArrivalMonitor

RATE = 1e6
TIMES_S = np.arange(0, 600, 0.05)


def measure_total_loss(received_s):
    monitor = ArrivalMonitor(RATE)
    return sum(map(monitor.measure_loss, received_s * RATE, TIMES_S))


@pytest.mark.parametrize("clock_error_ppm", [-150, 0, 150])
def test_arrival_monitor_ignores_clock_error_and_temporary_backlog(clock_error_ppm):
    backlog_s = np.where(TIMES_S % 7 < 0.8, TIMES_S % 7, 0) + np.random.default_rng(0).uniform(
        0, 0.02, 12_000
    )
    assert measure_total_loss(TIMES_S * (1 + clock_error_ppm * 1e-6) - backlog_s) == 0


def test_arrival_monitor_measures_single_gap():
    assert measure_total_loss(TIMES_S - 0.05 * (TIMES_S > 100)) == pytest.approx(0.05, abs=1e-3)


def test_arrival_monitor_accumulates_small_losses():
    assert measure_total_loss(TIMES_S * 0.995) == pytest.approx(3, rel=0.06)
