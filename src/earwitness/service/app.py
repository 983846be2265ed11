"""The endpoints, the page and the gate, put together."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Response

from earwitness.service.failures import reply_to_failures
from earwitness.service.gate import Gate, checked_token
from earwitness.service.limits import DEFAULT_LIMITS, Limits
from earwitness.service.replies import Health
from earwitness.service.routes import endpoints
from earwitness.service.workers import shared_settings
from earwitness.store import Store

_PAGE = Path(__file__).parent / "page"
# Stated, because Windows's registry may call a script plain text, which browsers then refuse.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_ADDRESSES = {"index.html": "/", "docs.html": "/docs"}


def create_app(store: Store, token: str, limits: Limits = DEFAULT_LIMITS) -> FastAPI:
    """Return the service as an ASGI application. The caller closes the store."""
    app = FastAPI(
        title="earwitness",
        version=version("earwitness"),
        description="Speaker verification. Replayed or synthetic speech is not detected.",
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_lifespan,
        # FastAPI would hand paths and errors, which hold names, to any OpenTelemetry exporter.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.include_router(endpoints(store, limits))

    @app.get("/health")
    async def health() -> Health:
        """Is the service up? It needs no token."""
        return Health(status="ok")

    files = {
        _ADDRESSES.get(path.name, f"/page/{path.name}"): path
        for path in _PAGE.iterdir()
        if path.suffix in _MEDIA_TYPES
    }
    for address, path in files.items():
        app.add_api_route(address, _sender(path), methods=["GET", "HEAD"], include_in_schema=False)
    reply_to_failures(app)
    app.add_middleware(Gate, checked_token(token), {"/health", "/openapi.json", *files})
    return app


def _sender(path: Path) -> Callable[[], Awaitable[Response]]:
    content = path.read_bytes()

    async def send() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[path.suffix])

    return send


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    with shared_settings():
        yield
