"""A first flowgraph in Companion: a Signal Source plus a Noise Source, without a throttle."""

import json
import os
import subprocess
import sys

import pytest
import yaml

# Arguments: the program's path, then tone frequencies. Prints the display's table for each.
DRIVER = """
import json, runpy, sys, time
from gnuradio.specsense.display.widget import Display
from PyQt5 import QtWidgets

application = QtWidgets.QApplication([])
for tone_hz in sys.argv[2:]:
    flowgraph = runpy.run_path(sys.argv[1])["tone"]()
    flowgraph.source.set_frequency(float(tone_hz))
    (display,) = flowgraph.findChildren(Display)
    flowgraph.start()
    flowgraph.show()
    while not display.displayed_report or display.displayed_report.frame < 5:
        application.processEvents()
        time.sleep(0.01)
    flowgraph.stop()
    flowgraph.wait()
    table = display.table
    rows = [[table.item(row, column).text() for column in range(3)] for row in range(table.rowCount())]
    print("table", json.dumps(rows), flush=True)
"""
TONES_HZ = (50e3, 1e3)  # the second is the Signal Source's default


@pytest.fixture(scope="module")
def tables(grcc, tmp_path_factory):
    """The label and edges in each row of the display's table, by tone frequency."""
    directory, states = tmp_path_factory.mktemp("tone"), {"states": {"state": "enabled"}}
    blocks = [
        ("samp_rate", "variable", {"value": "250000"}),
        ("source", "analog_sig_source_x", {}),
        ("noise", "analog_noise_source_x", {}),
        ("adder", "blocks_add_xx", {}),
        ("sense", "specsense_spectrum_sense", {}),
        ("display", "specsense_display_sink", {}),
    ]
    flowgraph = {
        "options": {"parameters": {"id": "tone", "generate_options": "qt_gui"}} | states,
        "blocks": [
            {"name": name, "id": block_id, "parameters": values} | states for name, block_id, values in blocks
        ],
        "connections": [
            ["source", "0", "adder", "0"],
            ["noise", "0", "adder", "1"],
            ["adder", "0", "sense", "0"],
            ["sense", "analysis", "display", "analysis"],
        ],
        "metadata": {"file_format": 1},
    }
    (directory / "tone.grc").write_text(yaml.safe_dump(flowgraph))
    result = subprocess.run(
        [sys.executable, "-c", DRIVER, grcc(directory / "tone.grc") / "tone.py", *map(str, TONES_HZ)],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen", "HOME": str(directory)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    lines = [line.removeprefix("table ") for line in result.stdout.splitlines() if line.startswith("table ")]
    return dict(zip(TONES_HZ, map(json.loads, lines), strict=True))


@pytest.mark.parametrize("tone_hz", TONES_HZ)
def test_display_lists_tone_of_signal_source(tables, tone_hz):
    rows = [(label, 1e6 * (float(low) + float(high)) / 2) for label, low, high in tables[tone_hz]]
    assert rows == [("Unknown", pytest.approx(tone_hz, abs=500))]
