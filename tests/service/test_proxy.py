"""The manual's nginx configuration, in front of the real service."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import httpx
import pytest
from serving import AUTHORISED, ROOT, example, post, refused, speaker_path

NGINX = shutil.which("nginx")
pytestmark = pytest.mark.skipif(not NGINX, reason="needs nginx on PATH")

[SERVER] = re.findall("```nginx\n(.*?)```", (ROOT / "docs/service.md").read_text("utf-8"), re.S)
# What a distribution puts around it, with the most talkative logs.
CONFIGURATION = """
daemon off; master_process off; pid pid; error_log error.log info;
events {{}}
http {{
    access_log access.log; types {{ text/html html; }}
    client_body_temp_path body; proxy_temp_path replies;
    fastcgi_temp_path other; scgi_temp_path other; uwsgi_temp_path other;
    {server}
}}
"""
NAME = "Secret/name.html"


@pytest.fixture
def proxy(tmp_path):
    """Start nginx without its TLS, and afterwards check that it wrote no name anywhere."""
    with ExitStack() as stack:

        def proxy(port):
            address = tmp_path / "socket"
            server = re.sub(r"ssl_.*", "", SERVER).replace("443 ssl", f"unix:{address}")
            server = server.replace(":8000", f":{port}")
            (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(server=server))
            command = [NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "error.log"]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.terminate)
            while not address.exists():
                assert process.poll() is None
                time.sleep(0.01)
            transport = httpx.HTTPTransport(uds=str(address), retries=3)
            options = {"base_url": "http://localhost", "headers": AUTHORISED, "timeout": 120}
            return stack.enter_context(httpx.Client(transport=transport, **options))

        yield proxy
    assert (tmp_path / "error.log").exists()
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"Secret" in p.read_bytes()]


def test_names_pass_through_whole(proxy, client):
    outside = proxy(client.base_url.port)
    assert post(outside, speaker_path(NAME), audio=example("john-1")).json()["speaker"] == NAME
    assert post(outside, f"{speaker_path(NAME)}/verify", audio=example("john-2")).json()["same"]
    assert outside.get(speaker_path(NAME), headers={"Cookie": "x" * 20_000}).status_code == 400


@pytest.mark.parametrize("megabytes", [33, 40])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_upload_is_refused_in_json(proxy, client, megabytes, chunked):
    start = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    parts = [start, *[bytes(10**6)] * megabytes]
    response = proxy(client.base_url.port).post(
        speaker_path(NAME),
        content=iter(parts) if chunked else b"".join(parts),
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    assert refused(response, 413, "too_large", "32 MB")
    assert response.headers["content-type"] == "application/json"


def test_a_refusal_before_the_upload_ends_reaches_the_caller(proxy, client):
    outside = proxy(client.base_url.port)
    outside.headers["Authorization"] = "Bearer wrong"
    for _ in range(5):
        assert refused(post(outside, speaker_path(NAME), audio=bytes(10**7)), 401, "unauthorised")


def test_a_service_that_is_down_is_reported_in_json(proxy):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        response = proxy(deaf.getsockname()[1]).delete(speaker_path(NAME))
    assert refused(response, 502, "unavailable")
