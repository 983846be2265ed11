"""What bad input raises. A message is one line: the input, the cause and the way out."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The caller's input cannot be used. ``code`` is stable, for programs to act on."""

    code = "bad_input"


class FileAccessError(InputError):
    """A file or folder is missing, or cannot be read or written."""

    code = "file_access"


class AudioError(InputError):
    code = "bad_audio"


class ChannelError(AudioError):
    """The channel asked for does not exist, or one has to be chosen."""

    code = "channel_needed"


class BandwidthError(AudioError):
    code = "narrowband_audio"


class TooLittleSpeechError(AudioError):
    code = "too_little_speech"


class TooLargeError(InputError):
    """The input is past a stated limit."""

    code = "too_large"


class AudioTooLongError(TooLargeError, AudioError):
    pass


class ListError(InputError):
    """A data set, trial list or score file is malformed."""

    code = "bad_list"


class UnknownIdError(ListError):
    code = "unknown_id"


class RecipeError(InputError):
    code = "bad_recipe"


class ModelError(InputError):
    code = "bad_model"


class StoreError(InputError):
    """A speaker store is damaged, newer than this release, or made with another model."""

    code = "bad_store"


class UnknownSpeakerError(InputError):
    code = "unknown_speaker"


class NameTakenError(InputError):
    code = "name_taken"


class DifferentVoiceError(InputError):
    """An enrolment clip is clearly not the voice of the others."""

    code = "different_voice"
    clips: tuple[str, ...] = ()


class DownloadError(InputError):
    code = "download_failed"


class MissingExtraError(InputError):
    code = "missing_extra"


class ClusterError(InputError):
    """The cluster cannot be reached, or is not set up for the work."""

    code = "cluster_unusable"


class UnsuitableDataError(InputError):
    """The data is readable, but cannot support what was asked of it."""

    code = "unsuitable_data"


class InputWarning(UserWarning):
    """The result stands, but something about the input weakens it."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a hint to append to a message, or nothing when no known name is close."""
    close = difflib.get_close_matches(name, list(known), n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""
