import threading
from contextlib import ExitStack

import httpx
import pytest
from serving import AUTHORISED, TOKEN, example

from earwitness.service.app import create_app
from earwitness.service.limits import Limits
from earwitness.service.server import listen, server_of
from earwitness.store import Store


@pytest.fixture(scope="session")
def one_store(tmp_path_factory):
    with Store(tmp_path_factory.mktemp("service") / "speakers.db") as store:
        store.create()
        yield store


@pytest.fixture
def store(one_store):
    """Emptied, since a new store would copy the model for every test."""
    for speaker in one_store.speakers():
        one_store.forget(speaker.speaker)
    return one_store


@pytest.fixture
def enrolled(store):
    for name in ("john", "cori", "ljspeech"):
        store.enrol(name, [example(f"{name}-1")])
    return store


@pytest.fixture
def serve(store):
    """Start a real server on a free port of loopback, and return a client that has the token."""
    with ExitStack() as stack:

        def serve(store=store, **limits):
            listener = stack.enter_context(listen("127.0.0.1", 0))
            server = server_of(create_app(store, TOKEN, Limits(**limits)))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            options = {"timeout": 120, "trust_env": False, "verify": False}
            client = stack.enter_context(httpx.Client(base_url=url, headers=AUTHORISED, **options))
            assert client.get("/health").json() == {"status": "ok"}
            return client

        yield serve


@pytest.fixture
def client(serve):
    return serve()
