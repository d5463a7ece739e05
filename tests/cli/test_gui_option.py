import os
import signal
import subprocess
import sys

import pytest
from factories import copy_demo
from support import APP, assert_error_message, get_reports, run_app

OFFSCREEN_ENVIRONMENT = os.environ | {"QT_QPA_PLATFORM": "offscreen"}


def test_gui_option_repeats_demo():
    reports = get_reports("--demo", "--gui", "--frames", 3, env=OFFSCREEN_ENVIRONMENT)
    assert [report["frame"] for report in reports] == [0, 1, 2]


def test_gui_option_prints_table_and_keeps_window_open_until_signal(tmp_path):
    command = [*APP, copy_demo(tmp_path), "--gui"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=OFFSCREEN_ENVIRONMENT) as process:
        try:
            assert any("Analyzed" in line for line in process.stdout)
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(1)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_gui_option_exits_if_last_frame_fails(tmp_path):
    program = """
import sys, time
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.cli.table import Table
def raise_error(table, analysis):
    time.sleep(0.5)  # the source ends in the meantime
    raise ValueError("injected failure")
Table.write_analysis = raise_error
sys.exit(main(sys.argv[1:]))
"""
    command = [sys.executable, "-c", program, copy_demo(tmp_path), "--gui", "--no-cells"]
    result = subprocess.run(command, capture_output=True, text=True, env=OFFSCREEN_ENVIRONMENT, timeout=60)
    assert (result.returncode, "injected failure" in result.stderr) == (1, True)


def test_gui_option_reports_missing_display_server():
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE")
    environment = {name: value for name, value in os.environ.items() if name not in display_variables}
    assert_error_message(run_app("--demo", "--gui", env=environment), 1, "--plot")
