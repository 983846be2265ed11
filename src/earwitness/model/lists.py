"""Finding the segments that a trial list names, before any audio is read."""

from earwitness.formats.enrolments import EnrolmentSource
from earwitness.formats.lookup import trial_segments

__all__ = ["EnrolmentSource", "trial_segments"]
