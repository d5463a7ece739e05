import pytest
from gnuradio.specsense.phy.bandwidths import NR_PRB_COUNTS, match_channel_bandwidth


@pytest.mark.parametrize("error_hz", [-120e3, 0, 120e3])
@pytest.mark.parametrize(
    ("label", "occupied_hz", "channel_hz"),
    [
        ("LTE", 1.08e6, 1.4e6),
        ("LTE", 18e6, 20e6),
        ("NR", 2.7e6, 3e6),
        ("NR", 3.96e6, 5e6),
        ("NR", 4.5e6, 5e6),
        ("NR", 6.3e6, 7e6),
        ("NR", 98.28e6, 100e6),
    ],
)
def test_match_channel_bandwidth_tolerates_one_column_of_error(label, occupied_hz, channel_hz, error_hz):
    assert match_channel_bandwidth(label, occupied_hz + error_hz) == (occupied_hz, channel_hz)


# 3.6 and 7.2 MHz are the bandwidths of an SSB, which can be the only signal in an idle carrier.
@pytest.mark.parametrize(
    ("label", "width_hz"), [("NR", 3.6e6), ("NR", 7.2e6), ("LTE", 6.3e6), ("Unknown", 9e6)]
)
def test_match_channel_bandwidth_rejects_nonstandard_widths(label, width_hz):
    assert match_channel_bandwidth(label, width_hz) is None


def test_nr_prb_counts_keep_order_that_seeded_scenes_depend_on():
    assert list(NR_PRB_COUNTS) == [15, 30]
    assert list(NR_PRB_COUNTS[15]) == list(range(5, 51, 5))
    assert list(NR_PRB_COUNTS[30]) == [*range(5, 51, 5), *range(60, 101, 10)]
