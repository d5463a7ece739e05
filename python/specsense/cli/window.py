"""The top-level window of --gui."""

import signal
import sys
import time
from collections.abc import Callable
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from PyQt5 import QtWidgets

from ..analysis import Analysis
from ..display.widget import Display
from ..errors import DependencyError
from ..outputs import Output

_POLL_INTERVAL_S = 0.02
_PROBE_PROGRAM = """
import os, sys
from PyQt5 import QtCore, QtGui
QtCore.qInstallMessageHandler(lambda severity, *_: os._exit(1) if severity == QtCore.QtFatalMsg else None)
application = QtGui.QGuiApplication([])
print(flush=True)
sys.stdin.read()
"""


def _create_application() -> QtWidgets.QApplication:
    """Probe in a subprocess: without a display server Qt aborts, and a radio's settings are not restored."""
    # The subprocess stays connected until this one is: an X server resets when its last client disconnects.
    with Popen([sys.executable, "-c", _PROBE_PROGRAM], stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as probe:
        if not probe.stdout or not probe.stdout.readline():
            raise DependencyError(
                "--gui cannot connect to a display server; set DISPLAY, or use ssh -X or --plot FILE"
            )
        return QtWidgets.QApplication(sys.argv[:1])


class Window(Output):
    """Closing the window ends the run. If `is_persistent()` is true after the run, the window stays open."""

    def __init__(self, title: str, flowgraph: Any, is_persistent: Callable[[], bool]) -> None:
        self._application = _create_application()
        self._display, self._is_persistent = Display(title, flowgraph=flowgraph), is_persistent
        self._display.setWindowTitle("Spectrum Sense")
        self._display.show()
        self.process_events()

    def write_analysis(self, analysis: Analysis) -> None:
        self._display.submit_analysis(analysis)

    def process_events(self) -> bool:
        self._application.processEvents()
        return self._display.isVisible()

    def close(self) -> None:
        self._display.update_display()
        if not (self._display.displayed_report and self._is_persistent()):
            self._display.close()
            return
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: self._display.hide())

    def wait_until_dismissed(self) -> None:
        while self.process_events():
            time.sleep(_POLL_INTERVAL_S)
        self._display.close()
