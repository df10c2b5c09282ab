"""The order in which a batch visits the tree: its home first, then outward.

The stack holds pairs of a node and the set of the batch's points that may still need it.
"""

from typing import Any

from shoal.engine.arrays import Integers
from shoal.engine.kernel import inline
from shoal.engine.scalar import lowest_bit, peek
from shoal.geometry.tree.layout import AXIS, DEEPEST, DEPTH, LEFT, PARENT, Batch, Tree, field

STACK_SIZE = 2 * DEEPEST


@inline
def start_walk(nodes: Integers, home: int, lanes: int, stack: Integers) -> int:
    """Stack the home above the siblings of its ancestors, and return the stack's height."""
    depth, node = field(nodes, home, DEPTH), home
    stack[2 * depth], stack[2 * depth + 1] = home, lanes
    for level in range(depth - 1, -1, -1):
        # Left children have odd numbers.
        stack[2 * level], stack[2 * level + 1] = ((node - 1) ^ 1) + 1, lanes
        node = field(nodes, node, PARENT)
    return 2 * depth + 2


@inline
def pop(stack: Integers, top: int) -> tuple[int, int, int]:
    """The new height, the node and its lanes."""
    return top - 2, peek(stack, top - 2), peek(stack, top - 1)


@inline
def push_children(
    tree: Tree, node: int, tiles: Any, batch: Batch, lanes: int, stack: Integers, top: int
) -> int:
    """Stack the children, with the one on the side of the first lane's point on top."""
    left, axis = field(tree.nodes, node, LEFT), field(tree.nodes, node, AXIS)
    value = peek(tiles, batch.offset + axis * batch.stride + lowest_bit(lanes))
    right_first = value >= tree.boxes[left + 1, axis]
    stack[top], stack[top + 1] = left + 1 - right_first, lanes
    stack[top + 2], stack[top + 3] = left + right_first, lanes
    return top + 4
