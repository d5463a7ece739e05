import nrarfcn
import numpy as np
import pytest
from gnuradio.specsense.phy.raster import is_near_sync_raster, match_raster


@pytest.mark.parametrize("gscn", [2, 3, 4, 1828, 5279, 7498, 7499, 7855, 22255])
def test_match_raster_gscn_agrees_with_nrarfcn(gscn):
    frequency_hz = nrarfcn.get_frequency_by_gscn(gscn) * 1e6
    assert match_raster("NR", frequency_hz + 5e3, 0) == (pytest.approx(frequency_hz, abs=1), gscn)


def test_sync_raster_tolerance_equals_max_tuning_error():
    frequencies_hz = 3512.64e6 + np.array([-110e3, -100e3, 100e3, 720e3])
    assert is_near_sync_raster(frequencies_hz).tolist() == [False, True, True, False]


@pytest.mark.parametrize(("drift", "expected_hz"), [(0, None), (-22e-6, 2e9), (27e-6, 2.0001e9)])
def test_match_raster_resolves_ambiguity_from_drift_or_returns_none(drift, expected_hz):
    assert match_raster("LTE", 2e9 + 45e3, drift) == (expected_hz, None)
