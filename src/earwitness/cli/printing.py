"""Results on stdout, and remarks on stderr."""

import json
import sys
from typing import Any

_PARTS_OF_WORDS = "\u00a0\u200c\u200d\u3000"  # spaces and joiners that Python calls unprintable


def show(document: Any, text: str, as_json: bool) -> None:
    print(json.dumps(document, indent=2, allow_nan=False) if as_json else text, flush=True)


def report_written(document: dict[str, Any], text: str, as_json: bool) -> None:
    """The file is the result, and may be stdout itself, so people are told on stderr."""
    if as_json:
        show(document, text, as_json)
    else:
        remark(text)


def remark(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """One line. Control characters in a name must not drive the terminal."""
    return "".join(c if c.isprintable() or c in _PARTS_OF_WORDS else repr(c)[1:-1] for c in text)


def outline(facts: dict[str, Any], indent: str = "") -> str:
    lines = []
    for key, value in facts.items():
        label = f"{indent}{key.replace('_', ' ')}:"
        if isinstance(value, list) and value and isinstance(value[0], dict):
            items = (f"{indent}  - {outline(item, indent + '    ').lstrip()}" for item in value)
            lines += [label, *items]
        elif isinstance(value, dict):
            lines += [label, outline(value, indent + "  ")]
        elif value is not None:
            lines.append(f"{label} {_plain(value)}")
    return "\n".join(lines)


def _plain(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        is_range = len(value) == 2 and isinstance(value[0], float)
        return (" to " if is_range else ", ").join(map(_plain, value))
    return f"{value:g}" if isinstance(value, float) else printable(str(value))
