import csv

import numpy as np
import pytest
from classification.signals import (
    CENTER_HZ,
    DEVICE_SAMPLE_RATE,
    SAMPLE_RATE,
    add_burst,
    add_flysky_link,
    add_frsky_link,
    generate_background,
    generate_band_limited_noise,
    generate_fsk,
    write_device_recording,
)
from gnuradio.specsense.classification.model import EmitterModel
from specsense_train.__main__ import main
from support import assert_error_message, get_reports, run_app

TUNING_OPTIONS = ("--rate", SAMPLE_RATE, "--freq", CENTER_HZ)


@pytest.fixture(scope="module")
def two_links_path(tmp_path_factory):
    """A recording of two links, with 8 MHz packets over the upper half of their channels."""
    samples = add_flysky_link(add_frsky_link(generate_background(0.28), 5), 12)
    rng = np.random.default_rng(0)
    for start_s in np.arange(0, 0.28, 0.0071):
        add_burst(samples, generate_band_limited_noise(rng, 2e-3, 8e6), start_s, 4e6, 8)
    samples.tofile(path := tmp_path_factory.mktemp("emitters") / "two_links.cf32")
    return path


def test_emitters_option_classifies_two_links_and_rejects_wide_packets(two_links_path, tmp_path):
    reports = get_reports(two_links_path, *TUNING_OPTIONS, "--emitters", "--csv", tmp_path / "log.csv")
    bands = [band for report in reports for band in report["bands"]]
    assert {band["emitter"] for band in bands if band["high_hz"] - band["low_hz"] > 5e6} == {None}
    for name, first_hz, step_hz in (("FrSky D16", 2404e6, 1.5e6), ("FlySky AFHDS2A", 2402.5e6, 5e6)):
        link_bands = [band for band in bands if band["emitter"] == name]
        assert len(link_bands) >= 4
        for band in link_bands:
            # The band contains a channel center of the link.
            assert (band["low_hz"] - first_hz) // step_hz < (band["high_hz"] - first_hz) // step_hz
            assert band["label"] == "Unknown" and 0.5 < band["emitter_confidence"] <= 1
    rows = csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    expected = [str(band["emitter_confidence"] or "") for band in bands]
    assert [row["emitter_confidence"] for row in rows] == expected


def test_table_has_one_row_per_emitter(two_links_path):
    table = run_app(two_links_path, *TUNING_OPTIONS, "--emitters").stdout
    assert (table.count("FrSky D16"), table.count("FlySky AFHDS2A")) == (1, 1)
    assert table.count("\nUnknown") < 8
    assert "FrSky" not in run_app(two_links_path, *TUNING_OPTIONS).stdout


def test_table_lists_unclassified_signal_within_hopping_range(tmp_path):
    samples, path = add_frsky_link(generate_background(0.6), 10), tmp_path / "input.cf32"
    add_burst(samples, generate_fsk(np.random.default_rng(0), 0.06, 500e3, 400e3), 0.29, 3e6, 20)
    samples.tofile(path)
    rows = [line.split() for line in run_app(path, *TUNING_OPTIONS, "--emitters").stdout.splitlines()]
    matches = [row for row in rows if row[:1] == ["Unknown"] and float(row[1]) < 2443 < float(row[2])]
    assert {"FrSky" in row for row in matches} == {True, False}


def test_emitters_option_warns_once_about_unsupported_rate(tmp_path):
    generate_background(0.12, 1e6).tofile(path := tmp_path / "low_rate.cf32")
    assert_error_message(run_app(path, "--rate", "1M", "--emitters"), 0, "4 to 500 MS/s")


def test_emitter_model_option_reports_missing_file():
    assert_error_message(run_app("--demo", "--emitter-model", "missing.onnx"), 1, "missing.onnx")


def test_emitter_model_option_loads_model_trained_on_device_directory(tmp_path):
    directory, model_path = tmp_path / "data", tmp_path / "my model.ONNX"
    write_device_recording(directory / "=door bell" / "capture 1", 0.5e-3)
    write_device_recording(directory / "Wi-Fi plug" / "capture 1", 2e-3)
    write_device_recording(directory / "Other" / "capture 1", 1e-3)
    assert main(["emitters", "learn", str(directory), "--out", str(model_path), "--steps", "2"]) == 0
    library = EmitterModel(model_path).library
    assert library.names == ("=door bell", "Wi-Fi plug")
    assert library.sample_rates == (DEVICE_SAMPLE_RATE, DEVICE_SAMPLE_RATE)
    assert len(get_reports(directory / "Other" / "capture 1", "--emitter-model", model_path)) == 3
