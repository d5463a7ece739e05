import csv
import json
import os
import subprocess
import sys

import pytest
from factories import find_free_port, open_subscriber
from gnuradio.specsense.radio.stand_in import StandIn
from support import DEMO_CENTER, ROOT


@pytest.fixture(scope="module")
def program_directory(grcc):
    return grcc(*(ROOT / "examples").glob("*.grc"))


def collect_displayed_reports(program, steps, **parameters):
    result = subprocess.run(
        [sys.executable, ROOT / "tests/grc/gui_driver.py", program, json.dumps(parameters)],
        input="\n".join(map(json.dumps, steps)),
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(program.parent)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return [
        json.loads(line.removeprefix("report "))
        for line in result.stdout.splitlines()
        if line.startswith("report ")
    ]


def list_carriers(report):
    carriers = [band for band in report["bands"] if band["label"] != "Unknown"]
    return [(band["label"], round((band["low_hz"] + band["high_hz"]) / 2e6)) for band in carriers]


def test_demo_example_displays_carriers(program_directory):
    first, later = collect_displayed_reports(
        program_directory / "specsense_demo.py",
        [{"expected_center_hz": DEMO_CENTER}, {"average": 1, "expected_center_hz": None}],
    )
    assert list_carriers(first) == list_carriers(later) == [("LTE", 2356), ("NR", 2375)]
    assert later["frame"] > first["frame"]


def test_emitters_example_classifies_generated_link(program_directory):
    *_, report = collect_displayed_reports(
        program_directory / "specsense_emitters.py", [{"expected_center_hz": None}] * 6
    )
    (band,) = [band for band in report["bands"] if band["emitter"]]
    assert band["emitter"] == "Hubsan H107"
    assert band["low_hz"] < 2440e6 < band["high_hz"]


def test_pluto_example_applies_gain_and_frequency_controls(program_directory):
    with StandIn(link_rate=50e6) as pluto:
        steps = [{"expected_center_hz": 806e6}, {"gain": 30, "freq_mhz": 2657, "expected_center_hz": 2657e6}]
        before, after = collect_displayed_reports(
            program_directory / "specsense_pluto.py", steps, uri=pluto.uri
        )
        assert (pluto.device.tuning.gain_db, pluto.device.tuning.bandwidth_hz) == (30, 56e6)
    assert (list_carriers(before), list_carriers(after)) == ([("LTE", 806)], [("LTE", 2655)])


def test_logger_example_writes_csv_and_publishes_reports(program_directory, tmp_path):
    endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    with open_subscriber() as collector:
        collector.connect(endpoint)
        command = [sys.executable, program_directory / "specsense_logger.py", "--endpoint", endpoint]
        subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
        report = collector.recv_json()
    assert (report["sensor"], list_carriers(report)) == ("sensor-1", [("LTE", 2356), ("NR", 2375)])
    rows = csv.DictReader((tmp_path / "spectrum.csv").read_text().splitlines())
    assert [row["label"] for row in rows] == [band["label"] for band in report["bands"]]
