"""Entry point of the specsense-train command."""

import argparse
import pkgutil
import sys
import traceback
from importlib import import_module

from gnuradio.specsense.arguments import ArgumentParser
from gnuradio.specsense.errors import UsageError, format_error

from . import commands

PROGRAM = "specsense-train"
_VERBOSE_OPTION = "--verbose"


def _add_verbose_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        _VERBOSE_OPTION,
        action="store_true",
        default=argparse.SUPPRESS,
        help="print the traceback of an error",
    )


def _create_parser(command_name: str | None) -> argparse.ArgumentParser:
    """Import only the module of `command_name` if it exists, because importing torch takes seconds."""
    parser = ArgumentParser(PROGRAM, description="Synthesize data, and train, evaluate and export models.")
    _add_verbose_option(parser)
    subparsers = parser.add_subparsers(dest="command", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [command_name] if command_name in names else names:
        module = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        _add_verbose_option(subparser)
        subparser.set_defaults(command_handler=module.run_command)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # --verbose is removed before parsing, so that it is valid at any position and covers import errors.
    is_verbose = _VERBOSE_OPTION in argv
    argv = [argument for argument in argv if argument != _VERBOSE_OPTION]
    try:
        args = _create_parser(argv[0] if argv else None).parse_args(argv)
        is_verbose |= "verbose" in args  # an abbreviation of the option
        args.command_handler(args)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if is_verbose:
            traceback.print_exc()
        print(f"{PROGRAM}: {format_error(error)}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
