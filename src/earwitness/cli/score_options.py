"""The options of commands that write a score file."""

from typing import Annotated, Literal

from typer import Option

from earwitness.core.score_formats import ScoreFormat

_PANEL = "Score file"

Format = Annotated[
    ScoreFormat,
    Option(
        help="All but kaldi need LLRs, and decide at the operating point.", rich_help_panel=_PANEL
    ),
]
ModelGender = Annotated[
    Literal["m", "f"] | None,
    Option(help="Every model's gender.", show_default="from the lists", rich_help_panel=_PANEL),
]
Task = Annotated[
    str | None,
    Option(
        metavar="TRAINING-TEST",
        help="NIST's two types, such as 1conv4w-10sec4w.",
        show_default="from the index's name, or core-core",
        rich_help_panel=_PANEL,
    ),
]
