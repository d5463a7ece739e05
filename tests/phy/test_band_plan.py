from dataclasses import replace

import nrarfcn
import pytest
from gnuradio.specsense.errors import ConfigError
from gnuradio.specsense.phy.band_plan import find_allocation, get_band_range, parse_band_name
from gnuradio.specsense.phy.bandwidths import match_channel_bandwidth
from gnuradio.specsense.report import Band, Cell
from nrarfcn.tables import get_table


def list_downlink_rasters():
    """Return (band, first NR-ARFCN, step) of each band's finest raster in TS 38.104 table 5.4.2.3-1."""
    table = get_table("applicable_nrarfcn_fr1", 19)
    rows = zip(*map(table.get_column, ("band", "dl_first", "dl_step")), strict=True)
    rasters = {}
    for row in sorted((row for row in rows if row[1] != "N/A"), key=lambda row: row[2]):
        rasters.setdefault(row[0], row)
    return list(rasters.values())


def create_band(label, low_mhz, high_mhz, cut=False):
    match = None if cut else match_channel_bandwidth(label, (high_mhz - low_mhz) * 1e6)
    return Band(label, low_mhz * 1e6, high_mhz * 1e6, 0.99, -30, 20, 1, 0, 0.04, match and match[1], cut)


def test_band_range_accepts_case_insensitive_names():
    assert get_band_range(parse_band_name("N78")) == (3300e6, 3800e6)
    assert get_band_range(parse_band_name("b3")) == (1805e6, 1880e6)


@pytest.mark.parametrize("text", ["n999", "B0", "78", ""])
def test_parse_band_name_rejects_undefined_bands(text):
    with pytest.raises(ConfigError, match="not a 3GPP band"):
        parse_band_name(text)


def test_find_allocation_reports_band_and_arfcn_only_when_unambiguous():
    assert str(find_allocation(create_band("LTE", 801.5, 810.5))) == "B20 ~6300"
    assert str(find_allocation(create_band("LTE", 2650.5, 2659.5))) == "B7/B41"
    assert str(find_allocation(create_band("LTE", 2650.5, 2659.5), "B7")) == "B7 ~3100"
    assert str(find_allocation(create_band("NR", 3400.86, 3499.14), "n78")) == "n78 ~630000"
    assert str(find_allocation(create_band("LTE", 1742, 1751))) == ""  # the uplink of B3
    assert str(find_allocation(create_band("Unknown", 801.5, 810.5))) == ""
    assert find_allocation(create_band("NR", 3400, 3440, cut=True)).arfcn is None


def test_find_allocation_takes_exact_earfcn_from_decoded_cell():
    band = create_band("LTE", 1806.06, 1824.06)  # 60 kHz of tuning error
    assert str(find_allocation(band)) == "B3 ~1301"
    assert str(find_allocation(replace(band, cells=(Cell(1, raster_hz=1815e6),)))) == "B3 1300"


def create_nr_band(center_mhz, occupied_mhz=4.5):
    return create_band("NR", center_mhz - occupied_mhz / 2, center_mhz + occupied_mhz / 2)


@pytest.mark.parametrize("preferred_band", [None, "n41", "n90"])
def test_find_allocation_uses_15_khz_raster_in_n41_and_n90(preferred_band):
    assert find_allocation(create_nr_band(2565.75, 98.28), preferred_band).arfcn == 513150
    assert find_allocation(create_nr_band(2565.754, 98.28), preferred_band).arfcn == 513150


@pytest.mark.parametrize(("name", "first_arfcn", "step"), list_downlink_rasters())
def test_find_allocation_rounds_to_channel_raster_of_every_nr_band(name, first_arfcn, step):
    raster_mhz = nrarfcn.get_frequency(first_arfcn + step) - nrarfcn.get_frequency(first_arfcn)
    expected = first_arfcn + step * round(1.5 / raster_mhz + 1)
    for error_mhz in (-0.4 * raster_mhz, 0, 0.4 * raster_mhz):
        allocation = find_allocation(create_nr_band(nrarfcn.get_frequency(expected) + error_mhz, 2.7), name)
        assert (allocation.bands, allocation.arfcn) == ((name,), expected)


def test_find_allocation_uses_nearest_raster_of_overlapping_nr_bands():
    assert find_allocation(create_nr_band(2630)).bands == ("n7", "n41", "n90")
    assert find_allocation(create_nr_band(2630)).arfcn == 526000  # only on the 100 kHz raster
    assert find_allocation(create_nr_band(2630.04)).arfcn == 526008  # only on the 15 kHz raster
    assert find_allocation(create_nr_band(2630.04), "n7").arfcn == 526000


@pytest.mark.parametrize(
    ("center_mhz", "occupied_mhz", "expected"), [(921.5, 2.7, "n100 ~184300"), (862.5, 6.3, "n26 ~172500")]
)
def test_find_allocation_reports_arfcn_of_3_and_7_mhz_nr_channels(center_mhz, occupied_mhz, expected):
    assert str(find_allocation(create_nr_band(center_mhz, occupied_mhz), expected.split()[0])) == expected
