"""Writing results so that a failed run leaves nothing behind and a typo destroys nothing."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from earwitness.core.errors import FileAccessError
from earwitness.formats.files import is_database


@contextmanager
def write_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report a failure of the operating system as a failure to write ``path``."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as in `| head`
    except OSError as error:
        raise FileAccessError(f"{path}: cannot write it: {error.strerror or error}.") from error


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that becomes ``path`` if the block succeeds."""
    target = Path(path)
    with write_errors(path):
        if _is_stream(target):
            with tempfile.TemporaryDirectory() as folder:
                draft = Path(folder, target.name)
                yield draft
                with draft.open("rb") as result, target.open("ab") as stream:
                    shutil.copyfileobj(result, stream)
            return
        target = Path(os.path.realpath(target))  # a link stays, and its file is replaced
        draft = target.parent / f".partial-{secrets.token_hex(6)}{target.suffix}"
        draft.touch(exist_ok=False)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def check_output(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str] | None] = ()
) -> None:
    """Refuse, before any long work, a file that cannot or must not be written."""
    target = Path(path)
    with write_errors(path):
        if target.is_dir():
            raise FileAccessError(f"{path}: this is a folder. Name a file to write.")
        if _is_stream(target):
            return
        folder = Path(os.path.realpath(target)).parent
        if not folder.is_dir():
            raise FileAccessError(f"{path}: there is no folder {folder}. Create it first.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise FileAccessError(f"{path}: no permission to write in {folder}.")
        if not target.exists():
            return
        if any(Path(source).exists() and target.samefile(source) for source in inputs if source):
            raise FileAccessError(f"{path}: this is one of the inputs. Write to another file.")
        if is_database(target):
            raise FileAccessError(
                f"{path}: this is a database, such as a speaker store. Write to another file."
            )


def _is_stream(path: Path) -> bool:
    # /dev/stdout looks like a regular file while the shell redirects it to one.
    if path.parent == Path("/dev/fd") or path in (Path("/dev/stdout"), Path("/dev/stderr")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
