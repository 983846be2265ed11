"""Compiled kernels on disk. Any entry may vanish, rot or go stale, and is then made again.

Numba's own files have no checksum, and notice a change only to the file that defines a kernel,
not to what it inlines. So each kernel's files are kept in a zip, stamped with all the sources.
"""

import io
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import llvmlite
import numba
import numpy as np
from llvmlite import binding

from earwitness.core.structure import fingerprint

CPU_FEATURES: str = numba.config.CPU_FEATURES or binding.get_host_cpu_features().flatten()

_PACKAGE = Path(__file__).parent
_TARGET = (
    str(_PACKAGE),
    sys.version,
    numba.config.CPU_NAME or binding.get_host_cpu_name(),
    CPU_FEATURES,
)


# Taken as the code loads: a process that outlives an upgrade must not stamp old code as new.
_STAMP = fingerprint(
    [path.read_bytes() for path in sorted(_PACKAGE.glob("*.py"))],
    [library.__version__ for library in (numba, llvmlite, np)],
).encode()


class Entry:
    """One kernel for one signature. Installations and processors may share a folder."""

    def __init__(self, kernel: str, signature: str) -> None:
        self._name = f"{kernel}-{fingerprint(signature, _TARGET)}.zip"

    def unpack(self, folder: Path) -> bool:
        """Fill ``folder`` from a copy that is whole and current, if there is one."""
        for place in _places():
            # zipfile's errors on a damaged file share no base class.
            with suppress(Exception):
                archive = zipfile.ZipFile(io.BytesIO((place / self._name).read_bytes()))
                if archive.comment == _STAMP and archive.testzip() is None:
                    archive.extractall(folder)
                    return True
        return False

    def pack(self, folder: Path) -> None:
        """Keep what is in ``folder``, in the first place that takes it."""
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.comment = _STAMP
            for path in folder.rglob("*"):
                archive.write(path, path.relative_to(folder))
        for place in _places():
            # No rename is needed: a reader that meets a half-written entry sees a bad checksum.
            with suppress(OSError):
                place.mkdir(parents=True, exist_ok=True)
                (place / self._name).write_bytes(content.getbuffer())
                return


def _places() -> Iterator[Path]:
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "earwitness")
        return
    yield _PACKAGE / "__pycache__"
    import platformdirs

    yield platformdirs.user_cache_path("earwitness") / "kernels"
