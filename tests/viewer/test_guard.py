import http.client
import re
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from modeseek.cli import run

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
}


@pytest.fixture
def ask(address):
    """The status of a request to the server that the test started, with its token unless told."""
    parts = urlsplit(address)

    def request(path, headers=(), *, method="GET", token=parts.query):
        with closing(http.client.HTTPConnection(parts.netloc, timeout=20)) as connection:
            connection.request(
                method, f"{path}{'&' if '?' in path else '?'}{token}", headers=dict(headers)
            )
            return connection.getresponse().status

    return request


def test_the_address_is_loopback_with_a_long_token(address, ask):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32}", address)
    assert ask("/") == 200
    assert ask(SOCKET, UPGRADE | {"Origin": address.split("/?")[0]}) == 101


@pytest.mark.parametrize("token", ["", "token=wrong", "token=%C3%A9"])
def test_nothing_is_served_without_the_token(ask, token):
    assert {
        ask(path, token=token) for path in ("/", "/favicon.ico", "/_nicegui_ws/socket.io/")
    } == {403}
    assert ask(SOCKET, UPGRADE, token=token) == 403


@pytest.mark.parametrize(
    "header",
    [
        {"Host": "example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(ask, header):
    assert ask("/", header) == ask(SOCKET, UPGRADE | header) == 403


def test_no_file_is_served_and_uploads_are_limited(ask):
    assert ask("/pyproject.toml") == ask("/docs") == 404
    for header in ({"Content-Length": str(2**31)}, {"Transfer-Encoding": "chunked"}):
        assert ask("/_nicegui/client/a/upload/1", header, method="POST") == 413


def test_a_missing_file_and_a_taken_port_are_named(address, capsys):
    assert run(["view", "gone.png"]) == run(["view", "--port", str(urlsplit(address).port)]) == 1
    assert re.search(r"gone\.png: No such file.*\n.*--port \d+ is in use", capsys.readouterr().err)
