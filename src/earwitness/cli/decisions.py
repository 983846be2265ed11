"""Decisions as people read them."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from earwitness.cli.printing import printable

if TYPE_CHECKING:
    from earwitness.model.comparison import Comparison
    from earwitness.store import Identification

FalseAcceptRate = Annotated[
    float | None,
    Option(
        metavar="FRACTION",
        help="The share of impostors who may pass, in place of costs.",
        rich_help_panel="Operating point",
    ),
]


def verdict(result: Comparison, accepted: str, rejected: str) -> str:
    if result.llr is None:
        lines = [
            f"Score {result.score:.3f}",
            "The model is not calibrated, so it gives no decision.",
        ]
    else:
        lines = [
            printable(accepted if result.same else rejected),
            f"LLR {result.llr:+.2f} (accepts from {result.threshold:+.2f}): {result.evidence}",
        ]
    lines.append(f"Speech: {result.enrolment_seconds:.1f} s and {result.test_seconds:.1f} s")
    return "\n".join(lines)


def ranking(result: Identification) -> str:
    names = [printable(candidate.speaker) for candidate in result.candidates]
    width = max(map(len, names), default=0)
    lines = [f"Identified as {names[0]}" if result.speaker else "Unknown speaker"]
    for name, candidate in zip(names, result.candidates, strict=True):
        beyond = candidate.unbounded_llr - candidate.llr >= 0.005
        note = f" ({candidate.unbounded_llr:+.2f} before its bound)" if beyond else ""
        lines.append(f"  {name:{width}}  LLR {candidate.llr:+.2f}{note}: {candidate.evidence}")
    lines.append(f"Among {result.enrolled:,} enrolled, naming needs {result.threshold:+.2f}")
    return "\n".join([*lines, f"Speech: {result.speech_seconds:.1f} s"])
