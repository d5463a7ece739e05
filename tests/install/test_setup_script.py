"""scripts/setup.sh against mock commands. The PATH contains only the mocks."""

import shutil
import subprocess

import pytest
from support import ROOT

APT_OUTPUT = "Unpacking a package"


@pytest.fixture
def run_setup_function(tmp_path):
    def run_function(name, gnuradio_prefix="/usr", apt_install_status=0, package_status="not-installed"):
        mocks = {
            "gnuradio-config-info": f"echo {gnuradio_prefix}",
            "dpkg-query": f"echo {package_status}",
            "apt-get": f'echo "$*" >>"$PATH/apt.log"; echo {APT_OUTPUT}; '
            f'[ "$1" = update ] || exit {apt_install_status}',
            "sudo": 'exec "$@"',
            "env": f'exec {shutil.which("env")} "$@"',
        }
        for command, script in mocks.items():
            (tmp_path / command).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / command).chmod(0o755)
        log_path = tmp_path / "apt.log"
        log_path.touch()
        result = subprocess.run(
            [shutil.which("bash"), "-euc", f'source "$0"; {name}', ROOT / "scripts/setup.sh"],
            env={"PATH": str(tmp_path), "root": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        return result, [line.split() for line in log_path.read_text().splitlines()]

    return run_function


@pytest.mark.parametrize("gnuradio_prefix", ["/usr", "/usr/"], ids=["debian_12", "debian_13"])
def test_setup_installs_missing_packages_for_system_gnuradio(run_setup_function, gnuradio_prefix):
    result, apt_calls = run_setup_function("install_system_packages", gnuradio_prefix)
    assert result.returncode == 0, result.stdout
    assert [arguments[0] for arguments in apt_calls] == ["update", "install"]
    assert {"cmake", "gnuradio-dev"} <= set(apt_calls[1])


@pytest.mark.parametrize(
    "options",
    [{"gnuradio_prefix": "/opt/conda"}, {"package_status": "installed"}],
    ids=["conda", "installed"],
)
def test_setup_skips_apt_when_not_needed(run_setup_function, options):
    result, apt_calls = run_setup_function("install_system_packages", **options)
    assert (result.returncode, result.stdout, apt_calls) == (0, "", [])


def test_setup_prints_only_progress_when_apt_succeeds(run_setup_function):
    result, _ = run_setup_function("install_system_packages")
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [
        ["specsense:", "updating"],
        ["specsense:", "installing"],
    ]


def test_setup_prints_apt_output_on_failure(run_setup_function):
    result, _ = run_setup_function("install_system_packages", apt_install_status=100)
    assert (result.returncode, result.stdout.count(APT_OUTPUT)) == (1, 1)


def test_setup_reports_missing_cmake(run_setup_function):
    result, _ = run_setup_function("build_module", "/opt/conda")
    assert (result.returncode, result.stdout.count("\n")) == (1, 1)
    assert "CMake is missing" in result.stdout
