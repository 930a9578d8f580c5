import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=90_000)  # the first use of each feature compiles


@contextmanager
def serving(*arguments):
    line = [sys.executable, "-m", "modeseek", "view", "--no-browser", *arguments]
    with subprocess.Popen(
        line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.send_signal(signal.SIGINT)
        assert server.stderr.read() == "modeseek: interrupted\n"


@pytest.fixture(scope="module")
def address():
    with serving() as printed:
        yield printed


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("the viewer's browser tests need Chromium, which is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, address, tmp_path, monkeypatch):
    """The page on its sample. It must ask for nothing from outside, and throw nothing."""
    monkeypatch.chdir(tmp_path)
    page, faults = browser.new_page(viewport={"width": 1280, "height": 650}), []
    own = (address.split("?")[0], "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(address)
    expect(page.locator(".status")).to_contain_text("Regions")
    yield page
    page.close()
    assert not faults
