"""Helpers that are chosen, when a kernel compiles, by their first argument's class."""

from collections.abc import Callable, Mapping
from typing import Any

from numba.extending import overload

from shoal.engine.kernel import HELPER_OPTIONS

_OPTIONS = {**HELPER_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}


def by_type(helpers: Mapping[type, Any]) -> Callable[..., Any]:
    """One function from a helper for each class of named tuple."""

    def chosen(first: Any, *rest: Any) -> Any:
        return helpers[type(first)](first, *rest)

    @overload(chosen, jit_options=_OPTIONS)
    def _(first, *rest):  # type: ignore[no-untyped-def]
        helper = helpers[first.instance_class]
        return lambda first, *rest: helper(first, *rest)

    return chosen
