"""Progress on stderr: bars on a terminal, and a line per slow stage in a log."""

import sys
import time
from collections.abc import Iterator

_WORTH_A_LINE_SECONDS = 5.0


def tracked[Item](items: Iterator[Item], total: int, label: str) -> Iterator[Item]:
    start = time.monotonic()
    if sys.stderr.isatty() and total > 1:
        yield from _with_bar(items, total, label)
    else:
        yield from items
    elapsed = time.monotonic() - start
    if elapsed > _WORTH_A_LINE_SECONDS:
        print(f"{label}: done in {elapsed:.0f} s", file=sys.stderr)


def _with_bar[Item](items: Iterator[Item], total: int, label: str) -> Iterator[Item]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        yield from progress.track(items, total, description=escape(label))
