import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT


@pytest.fixture(scope="session")
def grcc(tmp_path_factory):
    """A function that compiles .grc files and returns the directory of the generated programs."""
    home_directory = tmp_path_factory.mktemp("home")  # for Companion's cache

    def compile_flowgraphs(*flowgraphs):
        output_directory = tmp_path_factory.mktemp("programs")
        result = subprocess.run(
            [sys.executable, shutil.which("grcc"), "-o", output_directory, *flowgraphs],
            env=os.environ | {"GRC_BLOCKS_PATH": str(ROOT / "grc"), "HOME": str(home_directory)},
            capture_output=True,
            text=True,
        )
        assert len(list(output_directory.glob("*.py"))) == len(flowgraphs), result.stdout + result.stderr
        return output_directory

    return compile_flowgraphs
