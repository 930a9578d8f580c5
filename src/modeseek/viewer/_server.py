"""Serving the page on the loopback address."""

import secrets
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, run, ui

from modeseek._core.checks import OptionError
from modeseek.io.files import scratch_folder
from modeseek.viewer._guard import Guard
from modeseek.viewer._page import Page, Work


def serve(path: Path | None, port: int, *, open_browser: bool) -> None:
    """Print the page's address, and serve it until interrupted. Port 0 is any free one."""
    if port not in range(2**16):
        raise OptionError(f"port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise OptionError(f"port {port} is in use or not allowed; choose another") from None
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://127.0.0.1:{port}/?token={token}"

    def announce() -> None:
        if run.process_pool:  # unused, and it would complain of its locks after Ctrl-C
            run.process_pool.shutdown()
            run.process_pool = None
        print(address, flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    kept: dict[str, Work] = {}
    with listener, scratch_folder() as scratch:

        @ui.page("/")
        def page() -> None:
            Page(path, scratch, kept)

        site = FastAPI(openapi_url=None)
        app.on_startup(announce)
        ui.run_with(
            site, title="modeseek", gzip_middleware_factory=None, show_welcome_message=False
        )
        config = uvicorn.Config(
            Guard(site, port, token), log_config=None, ws_per_message_deflate=False
        )
        uvicorn.Server(config).run([listener])
