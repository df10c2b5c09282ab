"""`shoal inspect`: how was my file read, and which columns would be used?"""

import sys
from typing import Annotated

from typer import Option

from shoal.cli.input_options import Dialect, Input


def inspect(
    *,
    source: Input,
    json: Annotated[bool, Option("--json", help="Print the findings as one JSON object.")] = False,
    dialect: Dialect,
) -> None:
    """Show how FILE is read, and which columns would be used."""
    from shoal.cli.inspect import inspect_file

    inspect_file(source, dialect).show(sys.stdout, as_json=json)
