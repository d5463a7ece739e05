import matplotlib.image
import numpy as np
import pytest
from factories import make_analysis, make_band, read_plot_rows, read_svg_texts
from gnuradio.specsense.display.image import PALETTE, compute_pixels
from gnuradio.specsense.display.labels import arrange_captions
from gnuradio.specsense.display.waterfall import WaterfallBuffer
from gnuradio.specsense.outputs.plot import Plot


def write_plot(path, *bands, title=""):
    plot = Plot(path, title)
    plot.write_analysis(make_analysis(*bands))
    plot.close()
    return path


def test_pixels_encode_class_as_hue_and_power_as_lightness():
    image, scores = np.zeros((10, 4), np.float32), np.zeros((4, 2, 4), np.float32)
    image[5:], scores[range(4), :, range(4)] = 19, 1
    weak, strong = PALETTE[compute_pixels(image, scores)][[0, 5]].astype(int)
    assert (strong > weak).sum(axis=1).min() >= 2
    assert np.ptp(strong[0]) == 0
    assert np.abs(strong[1:] - [(0x56, 0xB4, 0xE9), (0xE6, 0x9F, 0), (0xCC, 0x79, 0xA7)]).max() < 8


def test_waterfall_bounds_row_count_and_keeps_burst_position():
    waterfall = WaterfallBuffer(4, max_row_count=100)
    for frame in range(50):
        pixels = np.zeros((595, 4), np.uint8)
        pixels[0, 2] = 200 * (frame == 20)
        waterfall.append_pixels(pixels)
    assert 50 <= len(waterfall.pixels) <= 100
    assert waterfall.duration_ms == pytest.approx(50 * 595 / 15)
    ((row, column),) = np.argwhere(waterfall.pixels)
    assert (row / len(waterfall.pixels), column) == pytest.approx((0.4, 2), abs=0.02)


def test_captions_are_shortened_or_omitted_beside_carrier():
    bands = [
        make_band("Unknown", 0.11e6, 0.9e6),
        make_band("LTE", 0, 0.1e6),
        make_band("Unknown", 0.1e6, 0.11e6),
    ]
    assert [caption.text for caption in arrange_captions(bands, 799, 801, 40)] == ["LTE\n800.00 to 800.10"]
    assert [caption.text for caption in arrange_captions(bands, 799, 801, 64)][1:] == ["Unknown\n"]


def test_plot_colors_frequencies_by_class(tmp_path):
    image = matplotlib.image.imread(write_plot(tmp_path / "a.png"))
    red_minus_blue = image[200:500, :, 0] - image[200:500, :, 2]
    assert red_minus_blue[:, 150:700].mean() > 0.15
    assert np.abs(red_minus_blue[:, 800:1350]).max() < 0.01


def test_plot_does_not_parse_title_or_emitter_as_mathtext(tmp_path):
    path = write_plot(tmp_path / "a.svg", make_band("Unknown", emitter="$x^$"), title=r"$\invalid$")
    assert {r"$\invalid$", "$x^$", "799.50"} <= set(read_svg_texts(path))


def test_plot_states_count_of_rows_that_did_not_fit(tmp_path):
    bursts = [make_band("Unknown", -0.9e6 + 50e3 * index, -0.86e6 + 50e3 * index) for index in range(29)]
    path = write_plot(tmp_path / "a.svg", *bursts, make_band("LTE", 0.8e6, 0.82e6))
    rows = read_plot_rows(path)
    assert (len(rows), rows[-1][0]) == (24, "LTE")
    assert "6 of 30 rows did not fit." in read_svg_texts(path)
