"""What a speaker may be called."""

import unicodedata

from earwitness.core.errors import InputError

LONGEST_NAME = 200

_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")


def checked_name(name: str) -> str:
    """Return the one spelling of names that look alike: trimmed, with accents composed."""
    if not isinstance(name, str):
        raise InputError(f"name {name!r}: a speaker's name must be text.")
    name = unicodedata.normalize("NFC", name.strip())
    if not 1 <= len(name) <= LONGEST_NAME:
        raise InputError(f"name {name[:40]!r}: it must have 1 to {LONGEST_NAME} characters.")
    if any(unicodedata.category(character) in _UNPRINTABLE for character in name):
        raise InputError(f"name {name!r}: it must be one line of printable text.")
    return name
