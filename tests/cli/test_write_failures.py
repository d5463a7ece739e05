"""A read-only directory or a full disk gives one error message and an error status, and corrupts no file."""

import os
import shutil
import subprocess

import pytest
from gnuradio.specsense.outputs.csv_file import COLUMNS
from gnuradio.specsense.recordings import DEMO
from support import APP, assert_error_message

OUTPUT_OPTIONS = ["--annotate", "--csv a.csv", "--plot a.png", "--list a.json", "--record frames"]
DROP_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
# RLIMIT_FSIZE also applies to GNU Radio's buffers, so it is set after the flowgraph has started.
FULL_DISK_PROGRAM = """
import resource, sys
from gnuradio.specsense.cli.main import main
from gnuradio.specsense.stages import SegmentationStage
def process_with_size_limit(stage, frame, process_frame=SegmentationStage.process_frame):
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    return process_frame(stage, frame)
SegmentationStage.process_frame = process_with_size_limit
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def directory(tmp_path):
    shutil.copy(DEMO, tmp_path)
    shutil.copy(DEMO.with_suffix(".sigmf-data"), tmp_path)
    return tmp_path


def analyze_demo_copy(directory, output_option, program):
    command = [*program, DEMO.name, "--no-cells", *output_option.split()]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=120)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("output_option", OUTPUT_OPTIONS)
def test_output_rejects_read_only_directory(directory, output_option):
    if subprocess.run([*DROP_PRIVILEGES, *APP, "--help"], capture_output=True).returncode:
        pytest.skip("setpriv cannot drop root's capabilities")
    original_files = read_files(directory)
    directory.chmod(0o555)
    result = analyze_demo_copy(directory, output_option, [*DROP_PRIVILEGES, *APP])
    directory.chmod(0o755)
    status, message = (2, "read-only") if output_option == "--annotate" else (1, "Permission denied")
    assert_error_message(result, status, message)
    assert read_files(directory) == original_files


@pytest.mark.parametrize("output_option", OUTPUT_OPTIONS)
def test_output_keeps_existing_files_on_full_disk(directory, output_option):
    (directory / "a.csv").write_text(",".join(COLUMNS))
    (directory / "a.json").write_text('{"format_version": 1, "signals": []}')
    (directory / "a.png").write_bytes(b"\x89PNG Matplotlib")
    original_files = read_files(directory)
    result = analyze_demo_copy(directory, output_option, [APP[0], "-c", FULL_DISK_PROGRAM])
    assert_error_message(result, 1, "File too large")
    filename = result.stderr.split(": ")[1]
    assert filename.startswith(output_option.split()[-1].replace("--annotate", DEMO.name))
    assert read_files(directory) == original_files


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_stdout_on_full_disk_is_named_in_error(options):
    with open("/dev/full", "w") as stdout:
        command = [*APP, "--demo", "--no-cells", *options]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=120)
    assert_error_message(result, 1, "standard output: No space left")


def test_csv_output_leaves_no_partial_row_on_full_disk(directory):
    result = analyze_demo_copy(directory, "--csv a.csv", [APP[0], "-c", FULL_DISK_PROGRAM])
    assert_error_message(result, 1, "a.csv")
    assert (directory / "a.csv").read_bytes() == b""
