"""The names of the score formats, apart from their writer so that `--help` stays quick."""

from typing import Literal

ScoreFormat = Literal["kaldi", "alize", "nist04", "nist06", "nist10", "nist16"]
