"""Installation checks that need no recompilation. docs/installation.md has the complete procedures."""

import json
import os
import re
import runpy
import subprocess
import sys
import venv

import numpy as np
import pytest
import yaml
from support import ROOT, assert_error_message, run_app

PROVIDER_PATH = ROOT / "cmake/python_needs.py"
PROVIDER = runpy.run_path(str(PROVIDER_PATH))
# Runs --grc, but prints the arguments of execve instead of starting Companion.
PRINT_COMPANION_COMMAND = """
import json, os, sys
from unittest.mock import MagicMock
sys.path.insert(0, sys.argv[1])
from gnuradio.specsense.cli import main
sys.modules["gi"] = sys.modules["gi.repository"] = MagicMock()  # GTK needs a display server
os.execve = lambda *arguments: sys.exit(print(json.dumps(arguments)))
main.main(["--grc"])
"""


@pytest.fixture(scope="module")
def install_prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix with spaces")
    subprocess.run(
        ["cmake", "--install", ROOT / "build", "--prefix", prefix], check=True, capture_output=True
    )
    return prefix


@pytest.fixture
def isolated_python(tmp_path):
    """The interpreter of a venv without --system-site-packages."""
    venv.create(tmp_path, symlinks=True)
    return tmp_path / "bin/python"


@pytest.fixture(autouse=True)
def default_environment(monkeypatch):
    monkeypatch.delenv("SPECSENSE_WITH_GNURADIO", raising=False)


def run_provider(python, option, **environment):
    command = [python, PROVIDER_PATH, option]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_installed_command_imports_installed_package(install_prefix):
    def run_demo(*options):
        command = [install_prefix / "bin/spectrum_sense.py", "--demo", *options]
        return subprocess.run(command, cwd=install_prefix, capture_output=True, text=True)

    assert "LTE" in run_demo().stdout
    assert str(install_prefix) in run_demo("--annotate").stderr  # the error message has the demo's path


def test_install_copies_complete_package_without_shadowing_gnuradio(install_prefix):
    (package,) = install_prefix.glob("**/*-packages/gnuradio/specsense")
    source = ROOT / "python/specsense"
    expected = [
        path.relative_to(source) for path in source.rglob("*.*") if path.suffix not in (".pyc", ".cc", ".txt")
    ]
    assert [path for path in expected if not (package / path).exists()] == []
    assert [path.name for path in package.parent.iterdir()] == ["specsense"]


def test_grc_option_uses_installed_blocks_and_current_python(install_prefix):
    (site_packages,) = install_prefix.glob("**/*-packages")
    stdout = subprocess.check_output([sys.executable, "-c", PRINT_COMPANION_COMMAND, site_packages])
    _, (python, program, flowgraph), environment = json.loads(stdout)
    assert (python, program.rpartition("/")[2]) == (sys.executable, "gnuradio-companion")
    assert flowgraph == str(install_prefix / "share/gnuradio/examples/specsense/demo.grc")
    assert environment["GRC_BLOCKS_PATH"].split(":")[0] == str(install_prefix / "share/gnuradio/grc/blocks")
    assert environment["PYTHONPATH"].split(":")[0] == str(site_packages)


def test_grc_option_lists_examples_for_unknown_flowgraph():
    assert_error_message(run_app("--grc", "nonexistent"), 1, "demo", "logger")


def test_wheel_with_gnuradio_pins_numpy_and_omits_pypi_pybind11():
    dependencies = PROVIDER["dynamic_metadata"]({}, {})["dependencies"]
    assert dependencies[-1] == f"numpy=={np.__version__[0]}.*"
    assert "pylibiio<1" in dependencies
    assert PROVIDER["get_requires_for_dynamic_metadata"]({}) == []
    unmet = ["numpy<1", "no-such-package"]
    assert PROVIDER["find_unmet_requirements"]([*dependencies, *unmet]) == unmet


def test_wheel_without_gnuradio_allows_latest_numpy_and_uses_pypi_pybind11(monkeypatch):
    monkeypatch.setenv("SPECSENSE_WITH_GNURADIO", "0")
    assert PROVIDER["dynamic_metadata"]({}, {})["dependencies"][-1] == "numpy>=1.24"
    assert PROVIDER["get_requires_for_dynamic_metadata"]({}) == ["pybind11>=3"]


def test_gnuradio_detection_depends_on_building_python(isolated_python):
    assert run_provider(sys.executable, "--with-gnuradio").stdout == "ON\n"
    assert run_provider(isolated_python, "--with-gnuradio").stdout == "OFF\n"
    assert run_provider(isolated_python, "--with-gnuradio", SPECSENSE_WITH_GNURADIO="1").stdout == "ON\n"


def test_gnuradio_detection_rejects_invalid_override():
    result = run_provider(sys.executable, "--with-gnuradio", SPECSENSE_WITH_GNURADIO="yes")
    assert_error_message(result, 1, "SPECSENSE_WITH_GNURADIO", "'yes'")


def test_broken_gnuradio_is_an_error_instead_of_a_core_only_build(isolated_python, tmp_path):
    (site_packages,) = tmp_path.glob("lib/*/site-packages")
    (site_packages / "gnuradio").mkdir()
    (site_packages / "gnuradio/gr.py").write_text("raise ImportError('incompatible NumPy')")
    (site_packages / "numpy.py").touch()
    assert run_provider(isolated_python, "--with-gnuradio").stdout == "ON\n"
    assert_error_message(run_provider(isolated_python, "--list", PATH=""), 1, "incompatible NumPy")


def test_conda_recipe_matches_requirements_and_version():
    recipe = (ROOT / ".conda/recipe/recipe.yaml").read_text()
    names = [re.match(r"[\w-]+", requirement)[0] for requirement in PROVIDER["read_requirements"]()]
    assert [name for name in names if name not in recipe] == []
    version = yaml.safe_load(recipe)["package"]["version"]
    assert f'version = "{version}"' in (ROOT / "pyproject.toml").read_text()
    assert f"VERSION {version} " in (ROOT / "CMakeLists.txt").read_text()
