import http.client
import json
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import pytest
from opentelemetry import trace
from serving import AUTHORISED, TOKEN, example, post, refused, samples, speaker_path, wav
from threadpoolctl import threadpool_info

from earwitness.service.attempts import Attempts
from earwitness.service.failures import Refusal

JOHN, CORI = example("john-2"), example("cori-2")
FORM = {"Content-Type": "multipart/form-data; boundary=x"}
OPENING = b'--x\r\nContent-Disposition: form-data; name="audio"; filename="a.wav"\r\n\r\n'


@contextmanager
def unfinished_upload(client, length, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", client.base_url.port, 20)) as connection:
        connection.request("POST", "/inspect", OPENING, FORM | headers | {"Content-Length": length})
        yield connection


def outcome(connection):
    response = connection.getresponse()
    return response.status, json.load(response).get("error")


def test_only_health_and_the_pages_files_are_open(client):
    del client.headers["Authorization"]
    for path in ("/", "/docs", "/openapi.json", "/page/main.js"):
        response = client.get(path)
        assert response.status_code == 200
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    paths = client.get("/openapi.json").json()["paths"]
    guarded = [(method, path) for path in paths for method in paths[path] if path != "/health"]
    assert len(guarded) == 8
    wrong = ("Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", b"Bearer \xe9")
    for method, path in [*guarded, ("get", "/page/..%2Fapp.py")]:
        for headers in ({}, *({"Authorization": value} for value in wrong)):
            response = client.request(method, path, headers=headers)
            assert refused(response, 401, "unauthorised")
            assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_wrong_token_or_a_stated_excess_is_refused_before_the_body_comes(client):
    with unfinished_upload(client, 10**6, {}) as connection:
        assert outcome(connection) == (401, "unauthorised")
    with unfinished_upload(client, 10**12, AUTHORISED) as connection:
        assert outcome(connection) == (413, "too_large")


def test_bytes_seconds_and_files_are_limited(serve, store):
    client = serve(upload_mb=0.5, seconds=4, files=2)
    short = wav(samples("john-1")[:32000])
    assert refused(post(client, "/inspect", audio=bytes(600_000)), 413, "too_large", "0.5 MB")
    chunked = client.post("/inspect", content=iter([OPENING, *[bytes(10**5)] * 6]), headers=FORM)
    assert "content-length" not in chunked.request.headers
    assert refused(chunked, 413, "too_large", "0.5 MB")
    assert refused(post(client, "/speakers/a", audio=JOHN), 413, "too_large", "4 s")
    assert refused(post(client, "/speakers/a", audio=[short] * 3), 413, "too_large", "3 files")
    assert post(client, "/speakers/a", audio=[short] * 2).status_code == 200


def test_a_large_upload_never_touches_the_disk(client, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    sound = np.repeat(samples("john-1"), 3)
    content = wav(np.stack([sound, sound], axis=1), 48000)
    assert len(content) > 1024**2  # where Starlette would turn to a temporary file
    assert post(client, "/inspect", audio=content).status_code == 200


def test_a_slow_upload_holds_up_nobody(client):
    rest = JOHN.read_bytes() + b"\r\n--x--\r\n"
    with unfinished_upload(client, len(OPENING + rest), AUTHORISED) as connection:
        assert post(client, "/inspect", audio=CORI).status_code == 200
        connection.send(rest)
        assert outcome(connection) == (200, None)


def test_a_stalled_upload_is_given_up(serve):
    with unfinished_upload(serve(stall_seconds=0.1), 10**6, AUTHORISED) as connection:
        assert outcome(connection) == (408, "upload_stalled")


def test_slow_work_holds_up_nobody_and_blas_stays_on_one_thread(client, enrolled, monkeypatch):
    began, release, identify = threading.Event(), threading.Event(), enrolled.identify

    def slowly(*arguments, **options):
        began.set()
        assert release.wait(60)
        return identify(*arguments, **options)

    monkeypatch.setattr(enrolled, "identify", slowly)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(post, client, "/identify", audio=CORI)
        assert began.wait(60)
        assert post(client, "/speakers/john/verify", audio=JOHN).json()["same"]
        numpys = next(lib for lib in threadpool_info() if lib["user_api"] == "blas")
        release.set()
        assert slow.result().json()["speaker"] == "cori"
    assert numpys["num_threads"] == 1


def test_attempts_are_counted_by_name_however_it_is_spelt(serve, enrolled):
    enrolled.enrol("Zoë", [JOHN])
    client = serve(attempts=2)

    def verify(name, audio=CORI):
        return post(client, f"{speaker_path(name)}/verify", audio=audio)

    for _ in range(3):  # no answer, so no attempt
        assert verify("Zoë", b"junk").status_code == 422
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(verify, ["Zoë", " Zoë ", "Zoe\u0308"] * 2))
    assert Counter(response.status_code for response in responses) == {200: 2, 429: 4}
    assert refused(last := verify("Zoë"), 429, "too_many_attempts")
    assert 0 < int(last.headers["Retry-After"]) <= 60
    assert verify("cori").status_code == 200


def test_identify_is_no_way_round_the_limit(serve, enrolled):
    client = serve(attempts=1)
    assert post(client, "/speakers/john/verify", audio=JOHN).status_code == 200
    assert refused(post(client, "/identify", audio=JOHN, top=1), 429, "too_many_attempts")
    assert post(client, "/identify", audio=CORI).json()["speaker"] == "cori"
    assert post(client, "/speakers/cori/verify", audio=CORI).status_code == 429
    # John has now been listed once as a runner-up, and so has this voice, which may still verify.
    third = example("ljspeech-2")
    assert post(client, "/identify", audio=third).status_code == 429
    assert post(client, "/speakers/ljspeech/verify", audio=third).status_code == 200


def test_the_window_slides_and_old_names_are_dropped():
    now = 0.0
    attempts = Attempts(2, lambda: now)
    for number in range(1000):
        attempts.charge([number])
    attempts.charge(["a"])
    now = 45.0
    attempts.charge(["a"])
    with pytest.raises(Refusal) as refusal:
        attempts.charge(["b", "a"])
    assert refusal.value.headers == {"Retry-After": "15"}
    now = 60.0
    attempts.charge(["a"])
    assert len(attempts) == 1
    with pytest.raises(Refusal, match="45 s"):
        attempts.charge(["a"])


def test_an_applications_tracing_hears_of_no_request(serve, monkeypatch):
    spans = []

    class Tracer(trace.NoOpTracer):
        def start_span(self, *details, **more):
            spans.append((details, more))
            return trace.INVALID_SPAN

    class Provider(trace.TracerProvider):
        def get_tracer(self, *_, **__):
            return Tracer()

    monkeypatch.setattr(trace, "get_tracer_provider", Provider)
    assert serve().delete("/speakers/john").status_code == 404
    assert not spans
