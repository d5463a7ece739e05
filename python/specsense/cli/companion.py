"""--grc: starts GNU Radio Companion with these blocks, on an interpreter that can import them."""

import argparse
import os
import shutil
import site
import sys
from pathlib import Path
from typing import Any

from gnuradio import gr

from ..errors import ConfigError, DependencyError

# The directories of the block definitions and the examples, in a checkout and under an install prefix.
_LAYOUTS = (("grc", "examples"), ("share/gnuradio/grc/blocks", "share/gnuradio/examples/specsense"))


def find_data_directories() -> tuple[Path, Path]:
    """Return the directories of the block definitions and the examples for this copy of the package."""
    for parent in Path(__file__).resolve().parents:
        for blocks, examples in _LAYOUTS:
            if (parent / blocks / "specsense_spectrum_sense.block.yml").is_file():
                return parent / blocks, parent / examples
    raise DependencyError("the GRC block definitions are missing; reinstall gr-specsense")


def _find_flowgraph(name: str, example_directory: Path) -> str:
    for path in (Path(name), example_directory / name, example_directory / f"{name}.grc"):
        if path.is_file():
            return str(path.absolute())
    example_names = ", ".join(sorted(path.stem for path in example_directory.glob("*.grc")))
    raise ConfigError(f"flowgraph {name} not found; specify a .grc file or an example: {example_names}")


def _check_toolkit() -> None:
    try:
        import gi

        gi.require_version("Gtk", "3.0")
        from gi.repository import Gtk
    except (ImportError, ValueError):
        raise DependencyError(
            "Companion needs GTK 3 for Python; on Debian, run apt install gir1.2-gtk-3.0"
        ) from None
    if not Gtk.init_check()[0]:
        raise DependencyError(
            "Companion cannot connect to a display server; set DISPLAY, or log in with ssh -X"
        )


def _prepend_path(variable: str, directory: Path) -> dict[str, str]:
    return {variable: os.pathsep.join(filter(None, (str(directory), os.environ.get(variable))))}


class OpenCompanion(argparse.Action):
    """Replaces this process with Companion, which runs flowgraphs with its own interpreter."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        block_directory, example_directory = find_data_directories()
        flowgraphs = [_find_flowgraph(name, example_directory) for name in values or ["demo"]]
        program = shutil.which("gnuradio-companion", path=Path(gr.prefix(), "bin"))
        if not (program := program or shutil.which("gnuradio-companion")):
            raise DependencyError("gnuradio-companion not found; install GNU Radio Companion")
        _check_toolkit()
        environment = os.environ | _prepend_path("GRC_BLOCKS_PATH", block_directory)
        # A nonstandard install prefix is not on sys.path.
        if str(package_directory := Path(__file__).parents[3]) not in site.getsitepackages():
            environment |= _prepend_path("PYTHONPATH", package_directory)
        os.execve(sys.executable, [sys.executable, program, *flowgraphs], environment)
