"""Phrases that messages and summaries share."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 8) -> str:
    shown = ", ".join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted(cell: str, most: int = 40) -> str:
    return f'"{cell}"' if len(cell) <= most else f'"{cell[:most]}..."'
