"""Levels and aliases in a sweep during which the Pluto's gain changes."""

import json

import pytest
from factories import read_plot_rows, read_svg_texts
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.radio.stand_in import Signal, StandIn
from support import run_app


def test_sweep_lists_two_carriers_at_one_gain_without_aliases(tmp_path):
    list_path, plot_path = tmp_path / "list.json", tmp_path / "plot.svg"
    with StandIn([Signal("LTE", 1815e6, 10, 60, 11), Signal("LTE", 1935e6, 10, 35, 22)]) as server:
        options = "--calibration", "-10", "--list", list_path, "--plot", plot_path
        result = run_app(server.uri, "--sweep", "1800M:1950M", *options)
    assert result.returncode == 0, result.stderr
    content = json.loads(list_path.read_text())
    carriers = [signal for signal in content["signals"] if signal["label"] != "Unknown"]
    assert [[cell["pci"] for cell in carrier["cells"]] for carrier in carriers] == [[11], [22]]
    strong, weak = carriers
    assert strong["power_dbfs"] - weak["power_dbfs"] == pytest.approx(25, abs=1)
    for carrier in carriers:
        assert (carrier["gain_db"], carrier["verified"]) == (content["gain_db"], True)
        assert carrier["power_dbm"] == pytest.approx(
            carrier["power_dbfs"] - 10 - carrier["gain_db"], abs=0.02
        )
    assert [line[:3] for line in result.stdout.splitlines()].count("LTE") == 2
    assert [row[0] for row in read_plot_rows(plot_path)].count("LTE") == 2
    assert "Power (dBm)" in result.stdout and "Power (dBm)" in read_svg_texts(plot_path)


@pytest.mark.parametrize("value", ["nan", "inf", "1e4", "10dB"])
def test_invalid_calibration_gives_usage_error(value, capsys):
    assert main(["--demo", "--calibration", value]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "--calibration" in line
