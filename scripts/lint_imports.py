"""Runs import-linter on the contracts in pyproject.toml. Arguments are passed to lint-imports."""

import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

from importlinter.cli import lint_imports_command

if __name__ == "__main__":
    # import-linter accepts the root package gnuradio.specsense only if gnuradio is a namespace package.
    namespace = ModuleSpec("gnuradio", loader=None, is_package=True)
    namespace.submodule_search_locations = [
        str(Path(__file__).resolve().parent.parent / "build/path/gnuradio")
    ]
    sys.modules["gnuradio"] = module_from_spec(namespace)
    lint_imports_command()
