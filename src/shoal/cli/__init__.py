"""The `shoal` command.

The files that declare commands and options import nothing heavy at the top, so that
`--help` and a mistyped option answer at once.
"""

import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import typer

from shoal.cli import commands
from shoal.cli.options import expand_groups
from shoal.cli.process import take_over
from shoal.cli.terminal import show

_MISTAKE = 2


def _app(wanted: str) -> typer.Typer:
    """With the wanted command alone, if there is one, since declaring them all takes a while."""
    app = typer.Typer(
        help="Find the groups in a file of data.",
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    names = [module.name for module in iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        app.command(name)(expand_groups(command))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        take_over()
    arguments = arguments or ["--help"]
    command = typer.main.get_group(_app(arguments[0]))
    try:
        return command.main(arguments, "shoal", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}. See --help."
    except MemoryError as error:
        message = f"Out of memory. {error}"
    except (ValueError, OSError) as error:
        message = str(error)
    show([f"Error: {message}"], sys.stderr)
    return _MISTAKE
