"""Resolves the Python dependencies: requirements.txt, and the NumPy major version of GNU Radio.

scikit-build-core imports this file as a dynamic metadata provider. As a script it prints:

    (no option)      the unmet requirements and the commands that install them
    --list           all requirements, for pip
    --with-gnuradio  ON if a wheel includes the GNU Radio blocks, otherwise OFF
"""

import os
import shlex
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

REQUIREMENTS_PATH = Path(__file__).resolve().parent.parent / "requirements.txt"
OVERRIDE_VARIABLE = "SPECSENSE_WITH_GNURADIO"
_FIND_GNURADIO = "from importlib.util import find_spec; assert find_spec('gnuradio.gr')"
_PRINT_NUMPY_VERSION = "import numpy, gnuradio.gr; print(numpy.__version__)"


def read_requirements() -> list[str]:
    lines = (line.partition("#")[0].strip() for line in REQUIREMENTS_PATH.read_text().splitlines())
    return [line for line in lines if line]


def run_python(python: str, program: str) -> subprocess.CompletedProcess[str]:
    # -E ignores the PYTHONPATH that implements pip's build isolation, which hides GNU Radio.
    return subprocess.run([python, "-E", "-c", program], capture_output=True, text=True)


def is_gnuradio_enabled() -> bool:
    """Whether a wheel includes the blocks. True also if GNU Radio is installed but fails to import."""
    override = os.environ.get(OVERRIDE_VARIABLE)
    if not override:
        return run_python(sys.executable, _FIND_GNURADIO).returncode == 0
    if override not in ("0", "1"):
        raise SystemExit(f"{OVERRIDE_VARIABLE} must be 0 or 1, not {override!r}")
    return override == "1"


def find_gnuradio_python() -> str | None:
    """Return the interpreter in the same directory as gnuradio-config-info."""
    config_info = shutil.which("gnuradio-config-info")
    return config_info and shutil.which("python3", path=Path(config_info).parent)


def get_numpy_pin() -> str:
    """Pin NumPy's major version, because GNU Radio's bindings may fail to import under another one."""
    errors = []
    for python in filter(None, (sys.executable, find_gnuradio_python())):
        result = run_python(python, _PRINT_NUMPY_VERSION)
        if result.returncode == 0:
            return f"numpy=={result.stdout.split()[-1].partition('.')[0]}.*"
        errors.append(result.stderr.strip().rpartition("\n")[2])
    raise SystemExit(
        f"{sys.executable} cannot import gnuradio ({errors[0]}). Activate the environment that GNU Radio "
        "runs in, or create a venv from its Python with --system-site-packages."
    )


def get_requires_for_dynamic_metadata(settings: Any) -> list[str]:
    """Add pybind11 to the build requirements only without GNU Radio, which dictates its own version."""
    return [] if is_gnuradio_enabled() else ["pybind11>=3"]


def dynamic_metadata(settings: Any, project: Any) -> dict[str, list[str]]:
    numpy = get_numpy_pin() if is_gnuradio_enabled() else "numpy>=1.24"
    return {"dependencies": [*read_requirements(), numpy]}


def dynamic_wheel(settings: Any) -> dict[str, bool]:
    """Resolve the dependencies when the wheel is built, not when the source archive is."""
    return {"dependencies": True}


def find_unmet_requirements(requirements: list[str]) -> list[str]:
    from packaging.requirements import Requirement  # a dependency of GNU Radio

    def is_met(requirement: Requirement) -> bool:
        try:
            return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
        except metadata.PackageNotFoundError:
            return False

    return [requirement for requirement in requirements if not is_met(Requirement(requirement))]


def format_install_commands(numpy_pin: str) -> list[str]:
    pip_arguments = shlex.join(["-m", "pip", "install", "-r", str(REQUIREMENTS_PATH), numpy_pin])
    python = shlex.quote(sys.executable)
    if sys.prefix != sys.base_prefix or Path(sys.prefix, "conda-meta").is_dir():
        return [f"{python} {pip_arguments}"]
    # pip must not modify a system Python (PEP 668).
    venv = "$HOME/specsense-venv"
    return [
        f"{python} -m venv --system-site-packages {venv}",
        f"{venv}/bin/python {pip_arguments}",
        f"cmake -DPYTHON_EXECUTABLE={venv}/bin/python {shlex.quote(str(REQUIREMENTS_PATH.parent))}",
    ]


def main(arguments: list[str]) -> None:
    if arguments == ["--with-gnuradio"]:
        print("ON" if is_gnuradio_enabled() else "OFF")
        return
    numpy_pin = get_numpy_pin()
    requirements = [*read_requirements(), numpy_pin]
    if arguments == ["--list"]:
        print(*requirements, sep="\n")
    elif unmet := find_unmet_requirements(requirements):
        print(f"{sys.executable} lacks {', '.join(unmet)}. The blocks need these commands before they run:")
        print(*(f"  {command}" for command in format_install_commands(numpy_pin)), sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
