"""Every failure as one JSON shape, with its status."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from earwitness.core import errors
from earwitness.core.errors import InputError

# The first match counts, and any other InputError is a 422.
_STATUSES = (
    (errors.UnknownSpeakerError, HTTPStatus.NOT_FOUND),
    (errors.NameTakenError, HTTPStatus.CONFLICT),
    (errors.TooLargeError, HTTPStatus(413)),
    ((errors.StoreError, errors.FileAccessError), HTTPStatus.SERVICE_UNAVAILABLE),
)
_ROUTING = {
    404: ("not_found", "No such endpoint; /docs lists them. In a name, write / as %2F."),
    405: ("method_not_allowed", "This endpoint takes another method; /docs lists them."),
}


class Refusal(Exception):
    """A failure that only HTTP has."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers

    def response(self) -> JSONResponse:
        return JSONResponse({"error": self.code, "message": str(self)}, self.status, self.headers)


def reply_to_failures(app: FastAPI) -> None:
    for kind in (Refusal, InputError, HTTPException, Exception):
        app.add_exception_handler(kind, _reply)


async def _reply(_: Request, error: Exception) -> JSONResponse:
    return _refusal(error).response()


def _refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, InputError):
        status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 422)
        return Refusal(status, error.code, str(error))
    if isinstance(error, HTTPException):
        code, message = _ROUTING.get(error.status_code, ("bad_request", error.detail))
        return Refusal(error.status_code, code, message, error.headers)
    return Refusal(500, "internal_error", "The service failed. Its log has the details.")
