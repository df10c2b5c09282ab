"""Finds the rows."""

import importlib
import pkgutil

from benchmarks import rows


def modules():
    return [module.name for module in pkgutil.iter_modules(rows.__path__)]


def rows_of(module):
    return importlib.import_module(f"{rows.__name__}.{module}").ROWS
