"""Prints a Markdown table of shoal's time, the peers', the ratio, the goal and added memory."""

import argparse
import pickle
import sys
import tempfile
from pathlib import Path

from benchmarks.catalog import modules, rows_of
from benchmarks.side import Outcome, run_side

KINDS = ["named", "unlike", "small", "large"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("modules", nargs="*", help=f"any of {', '.join(modules())}; default all")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--match", default="", help="only rows whose title holds this text")
    parser.add_argument("--limit", type=float, default=90, help="seconds for each side")
    parser.add_argument("--patience", type=float, default=8, help="for a peer on other inputs")
    options = parser.parse_args()
    print("| Job and input | shoal | Peers | Ratio | Goal | Memory |\n" + "| --- " * 6 + "|")
    verdicts = [
        race((module, index), row, options.limit, options.patience)
        for module in options.modules or modules()
        for index, row in enumerate(rows_of(module))
        if row.kind in options.kinds and options.match.lower() in row.title.lower()
    ]
    return 0 if all(verdicts) else 1


def race(place, row, limit, patience):
    """Print the row's line, and say whether shoal's result stood."""
    with tempfile.TemporaryDirectory() as folder:
        # The first arguments warm each side up: imports, compiled code and threads.
        both = [row.prepare(row.data(n, row.d)) for n in (min(row.n, 1000), row.n)]
        file = Path(folder, "arguments")
        file.write_bytes(pickle.dumps(both))
        del both
        ours = run_side(place, None, file, limit)
        limit = limit if row.kind == "named" else patience
        peers = {name: run_side(place, name, file, limit) for name in row.peers}
    if not isinstance(ours, Outcome):
        print(f"| {row.title} | {ours} | | | | |", flush=True)
        return False
    finished = [peer for peer in peers.values() if isinstance(peer, Outcome)]
    is_right = all(row.check(ours.result, peer.result) for peer in finished)
    ratio = min(peer.seconds for peer in finished) / ours.seconds if finished else None
    cells = [
        row.title,
        duration(ours),
        "; ".join(f"{name} {duration(peer)}" for name, peer in peers.items()),
        "WRONG RESULT" if not is_right else f"{ratio:.1f}x" if ratio else "",
        f"{row.goal:g}x{' missed' if ratio and ratio < row.goal else ''}" if row.goal else "",
        "" if ours.added_bytes is None else f"{ours.added_bytes / 1e6:,.0f} MB",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return is_right


def duration(outcome):
    if not isinstance(outcome, Outcome):
        return outcome
    seconds = outcome.seconds
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


if __name__ == "__main__":
    sys.exit(main())
