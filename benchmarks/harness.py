"""The arguments and the output that benchmarks share."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--quick", action="store_true", help="fewer seeds and smaller inputs")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    return parser.parse_args()


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, with names in the first column and figures in the others."""
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
