"""What the service's tests share."""

import io
from pathlib import Path
from urllib.parse import quote

import numpy as np
import soundfile

TOKEN = "a-token-for-the-tests"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}
ROOT = Path(__file__).parents[1]


def example(name):
    return ROOT / "examples" / f"synthetic-{name}.flac"


def samples(name):
    return soundfile.read(example(name))[0]


def wav(sound, rate=16000):
    soundfile.write(buffer := io.BytesIO(), sound, rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()


def call_between(left, right):
    """A stereo file with one voice on each side."""
    return wav(np.stack([samples(left)[:96000], samples(right)[:96000]], axis=1))


def speaker_path(name):
    return f"/speakers/{quote(name, safe='')}"


def post(client, path, **fields):
    """Paths and bytes go as files, a pair as a named file, and the rest as text."""

    def part(value):
        if isinstance(value, Path):
            return value.name, value.read_bytes()
        if isinstance(value, bytes):
            return "clip", value
        return value if isinstance(value, tuple) else (None, str(value))

    lists = {name: v if isinstance(v, list) else [v] for name, v in fields.items()}
    return client.post(path, files=[(name, part(v)) for name in lists for v in lists[name]])


def refused(response, status, code, *words):
    reply = response.json()
    assert (response.status_code, reply.get("error")) == (status, code), reply
    return set(reply) == {"error", "message"} and all(w in reply["message"] for w in words)
