"""The `shoal` command.

The files that declare commands and options import nothing heavy at the top, so that
`--help` and a mistyped option answer at once.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pkgutil import iter_modules

import typer

from shoal.cli import commands
from shoal.cli.options import expand_groups
from shoal.cli.terminal import show

_MISTAKE = 2

app = typer.Typer(
    help="Find the groups in a file of data.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name in (module.name for module in iter_modules(commands.__path__)):
    app.command(_name)(expand_groups(getattr(import_module(f"{commands.__name__}.{_name}"), _name)))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # The process is ours. Imports create many lasting objects, and searching those for
        # garbage, on the way and again at exit, would take a fifth of a short run.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    command = typer.main.get_command(app)
    try:
        return command.main(arguments or ["--help"], "shoal", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = f"{error.format_message().rstrip('.')}. See --help."
    except MemoryError as error:
        message = f"Out of memory. {error}"
    except (ValueError, OSError) as error:
        message = str(error)
    show([f"Error: {message}"], sys.stderr)
    return _MISTAKE
