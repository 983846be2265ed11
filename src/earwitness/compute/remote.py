"""A call in another process, whose warnings and input errors come back with its result."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from earwitness.core.errors import InputError, InputWarning

_this_thread = threading.local()


@dataclass(frozen=True)
class Outcome:
    result: Any
    error: InputError | None
    warned: list[InputWarning]

    def replayed(self) -> Any:
        """Warn, and raise or return, as the call would have done in this process."""
        for warning in self.warned:
            warnings.warn(warning, stacklevel=1)
        if self.error:
            raise self.error
        return self.result


def outcome_of(function: Callable[..., object], *arguments: object) -> Outcome:
    # catch_warnings would mix up the tasks of a worker that has several threads.
    if getattr(warnings.showwarning, "func", None) is not _divert:
        warnings.showwarning = partial(_divert, warnings.showwarning)
    warnings.simplefilter("always", InputWarning)
    warned = _this_thread.warned = list[InputWarning]()
    try:
        return Outcome(function(*arguments), None, warned)
    except InputError as error:
        return Outcome(None, detached(error), warned)
    finally:
        del _this_thread.warned


def detached(error: InputError) -> InputError:
    """A copy without the cause and the traceback, which hold audio and cannot be pickled."""
    return type(error)(*error.args)


def _divert(show: Callable[..., None], warning: object, *where: object, **more: object) -> None:
    if isinstance(warning, InputWarning) and hasattr(_this_thread, "warned"):
        _this_thread.warned.append(warning)
    else:
        show(warning, *where, **more)
