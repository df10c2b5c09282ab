"""Turns a square of eight by eight numbers in registers, so that rows become vector lanes."""

from typing import Any

from llvmlite import ir
from numba import types

from shoal.engine.scalar import element_pointer, intrinsic

SIDE = 8
SQUARE = SIDE * SIDE

_WORD = ir.IntType(64)
_PICKS = ir.VectorType(ir.IntType(32), SIDE)
# Interleaving single lanes, then pairs, then halves, takes one instruction for each new line.
_STAGES = (
    (1, [0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
)


@intrinsic
def store_turned(
    typing_context: Any, target: Any, index: Any, stride: Any, square: Any, count: Any
) -> Any:
    """Write the first `count` columns of a flat square as runs of eight elements, the first at a
    flat index and the others at steps of `stride`."""
    if target.layout != "C" or target.dtype != square.dtype or not target.mutable:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        line_pointer = ir.VectorType(context.get_data_type(target.dtype), SIDE).as_pointer()

        def line_at(kind: Any, array: Any, at: Any) -> Any:
            pointer = element_pointer(context, builder, kind, array, at, SIDE)
            return builder.bitcast(pointer, line_pointer)

        starts = map(_WORD, range(0, SQUARE, SIDE))
        lines = [builder.load(line_at(square, args[3], at), align=1) for at in starts]
        for step, *picks in _STAGES:
            lines = [
                builder.shuffle_vector(
                    lines[at & ~step], lines[at | step], _PICKS(picks[bool(at & step)])
                )
                for at in range(SIDE)
            ]
        for column, line in enumerate(lines):
            with builder.if_then(builder.icmp_signed(">", args[4], _WORD(column))):
                at = builder.add(args[1], builder.mul(args[2], _WORD(column)))
                builder.store(line, line_at(target, args[0], at), align=1)

    return types.void(target, types.int64, types.int64, square, types.int64), emit
