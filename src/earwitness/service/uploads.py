"""Reading a request's form into memory, within the limits."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass

import anyio
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from earwitness.core.errors import InputError, TooLargeError
from earwitness.service.failures import Refusal
from earwitness.service.limits import Limits

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Upload:
    """``name`` is only what messages call it. Nothing is opened by it."""

    name: str
    content: bytes


class _InMemory(MultiPartParser):
    spool_max_size = 0  # never roll over to a temporary file


async def read_fields(request: Request, limits: Limits) -> dict[str, list[str | Upload]]:
    fields: dict[str, list[str | Upload]] = {}
    parts = (await _parsed(request, limits)).multi_items()
    for field, part in parts:
        if isinstance(part, str):
            fields.setdefault(field, []).append(part)
            continue
        with part.file:
            name = "".join(filter(str.isprintable, (part.filename or "")[-_LONGEST_NAME:]))
            fields.setdefault(field, []).append(Upload(name or field, part.file.read()))
    if (files := sum(not isinstance(part, str) for _, part in parts)) > limits.files:
        raise TooLargeError(f"The request has {files} files, and the limit is {limits.files}.")
    return fields


async def _parsed(request: Request, limits: Limits) -> FormData:
    _check_size(int(request.headers.get("content-length", 0)), limits)
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InputError("Send the audio as a file in multipart/form-data, as curl -F does.")
    try:
        async with aclosing(_body(request, limits)) as body:
            return await _InMemory(request.headers, body).parse()
    except MultiPartException as error:
        raise Refusal(400, "bad_request", f"The form cannot be read. {error.message}") from error
    except ClientDisconnect as error:
        raise Refusal(400, "bad_request", "The upload was broken off.") from error
    except TimeoutError as error:
        message = f"The upload paused for {limits.stall_seconds:g} s. Send it again."
        raise Refusal(408, "upload_stalled", message, {"Connection": "close"}) from error


async def _body(request: Request, limits: Limits) -> AsyncGenerator[bytes]:
    size = 0
    async with aclosing(request.stream()) as chunks:
        while True:
            with anyio.fail_after(limits.stall_seconds):
                chunk = await anext(chunks, None)
            if chunk is None:
                return
            size += len(chunk)
            _check_size(size, limits)
            yield chunk


def _check_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        raise TooLargeError(
            f"The upload passes the limit of {limits.upload_mb:g} MB. Cut or compress the audio."
        )
