"""Working memory that each thread makes once for a whole job."""

from collections.abc import Callable
from threading import get_ident
from typing import TypeVar

Desk = TypeVar("Desk")


def per_thread(make: Callable[[], Desk]) -> Callable[[], Desk]:
    """Making it anew for each chunk of work would fault its pages in again."""
    desks: dict[int, Desk] = {}

    def own() -> Desk:
        if get_ident() not in desks:
            desks[get_ident()] = make()
        return desks[get_ident()]

    return own
