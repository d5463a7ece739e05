"""Runs a QT GUI program from grcc, and prints the reports that its display draws.

Arguments: the program's path, and its parameters as JSON. Each line of stdin is a JSON object of variables
to set. For each, the next report is printed whose center_hz equals "expected_center_hz", unless that is null.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

from gnuradio.specsense.display.widget import Display
from PyQt5 import QtWidgets

application = QtWidgets.QApplication([])
program = Path(sys.argv[1])
namespace = runpy.run_path(str(program))
flowgraph = namespace[program.stem](**json.loads(sys.argv[2]))
if run_snippets := namespace.get("snippets_main_after_init"):
    run_snippets(flowgraph)
flowgraph.start()
flowgraph.show()
(display,) = flowgraph.findChildren(Display)
for line in sys.stdin:
    step, previous_report = json.loads(line), display.displayed_report
    center_hz = step.pop("expected_center_hz")
    for name, value in step.items():
        getattr(flowgraph, f"set_{name}")(value)
    while display.displayed_report is previous_report or center_hz not in (
        None,
        display.displayed_report.center_hz,
    ):
        application.processEvents()
        time.sleep(0.01)
    print("\nreport", json.dumps(display.displayed_report.to_dict()), flush=True)
flowgraph.stop()
flowgraph.wait()
os._exit(0)  # before GNU Radio 3.10.8, the destructor of the PlutoSDR Source can hang
