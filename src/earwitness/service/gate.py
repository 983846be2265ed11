"""What every request passes before its body is read."""

import hmac
import re
from collections.abc import Container

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earwitness.core.errors import InputError
from earwitness.service.failures import Refusal

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; media-src blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = Refusal(
    401,
    "unauthorised",
    "The token is missing or wrong. Send the header 'Authorization: Bearer TOKEN'.",
    {"WWW-Authenticate": "Bearer"},
)
# Ignoring "?false_accept_rate=0.001" would decide at a threshold that nobody asked for.
_QUERY = Refusal(422, "bad_input", "Options are form fields. Take them out of the address.")


def checked_token(token: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError("token: a header can carry only ASCII letters, digits and punctuation.")
    return token


class Gate:
    """Asks for the token on every path but the ``public`` ones."""

    def __init__(self, app: ASGIApp, token: str, public: Container[str]) -> None:
        self._app, self._token, self._public = app, token.encode(), public

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # Routes see the path still escaped, so that %2F in a name does not split it.
        scope = {**scope, "path": scope["raw_path"].decode("latin-1")}
        refusal = self._refusal(scope)
        return await (refusal.response() if refusal else self._app)(
            scope, receive, send_with_headers
        )

    def _refusal(self, scope: Scope) -> Refusal | None:
        if scope["path"].removeprefix(scope.get("root_path", "")) in self._public:
            return None
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        matches = hmac.compare_digest(token.strip().encode(), self._token)
        if not (matches and scheme.lower() == "bearer"):
            return _NO_TOKEN
        return _QUERY if scope["query_string"] else None
