from gnuradio.specsense.detection.usable_bandwidth import limit_to_usable_bandwidth
from gnuradio.specsense.report import Band, Report


def test_limit_removes_outside_bands_and_cuts_crossing_bands():
    spans_mhz = (985, 994), (995, 1004), (1011, 1020)
    bands = tuple(Band("LTE", low * 1e6, high * 1e6, 1, -30, 20, 1, 0, 0.04, 10e6) for low, high in spans_mhz)
    report = limit_to_usable_bandwidth(Report(0, 0, 0.04, 1e9, 61.44e6, 0, None, -70, 0, 0, bands), 20e6)
    assert [(band.low_hz, band.cut, band.channel_hz) for band in report.bands] == [
        (990e6, True, None),
        (995e6, False, 10e6),
    ]
    assert report.usable_span_hz == (990e6, 1010e6)
