"""The viewer in Chromium: from a key press on a slider until the new picture has loaded."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from harness import duration, heading, photographs, row

WATCH = """() => {
    const note = () => { window.pressed = performance.now(); window.taken = 0; };
    addEventListener("keydown", note, true);
    new MutationObserver(async () => {
        await document.querySelector(".canvas img").decode();
        requestAnimationFrame(() => window.taken = (performance.now() - window.pressed) / 1000);
    }).observe(document.querySelector(".command"), {childList: true, characterData: 1, subtree: 1});
}"""


def change(page, title, n_presses=1):
    page.locator(f'.slider:has([aria-label="{title}"]), .slider[aria-label="{title}"]').locator(
        "[tabindex]"
    ).first.focus()
    times = []
    for _ in range(7):
        for _ in range(n_presses):
            page.wait_for_timeout(100)
            page.keyboard.press("ArrowRight")
        page.wait_for_function("window.taken")
        page.wait_for_selector(".busy", state="hidden")
        times.append(page.evaluate("window.taken"))
    return statistics.median(times)


@contextmanager
def viewing(path):
    if (program := shutil.which("chromium")) is None:
        raise SystemExit("This needs Chromium.")
    line = [sys.executable, "-m", "modeseek", "view", path.name, "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with (
        subprocess.Popen(line, cwd=path.parent, text=True, **pipes) as server,
        sync_playwright() as tool,
    ):
        try:
            page = tool.chromium.launch(executable_path=program).new_page()
            page.goto(server.stdout.readline())
            yield page
        finally:
            server.terminate()


def viewer():
    """The median of seven changes. The last column follows four quick ones, which go stale."""
    columns = "regions: radius", "regions: detail", "filtered: radius", "filtered: after a burst"
    heading("The viewer", "photograph", *columns)
    photo = Image.fromarray(photographs(1)[0])
    for picture in (photo, photo.resize((3704, 2472), Image.BICUBIC)):
        with tempfile.TemporaryDirectory() as folder:
            picture.save(path := Path(folder, "photo.jpg"))
            with viewing(path) as page:
                page.wait_for_selector(".status:has-text('Regions')", timeout=90_000)
                page.evaluate(WATCH)
                times = [change(page, "Spatial radius"), change(page, "Level of detail")]
                page.get_by_role("tab", name="Filtered").click()
                page.wait_for_selector(".command:has-text('filter')", timeout=90_000)
                times += [change(page, "Range radius"), change(page, "Range radius", 4)]
        row(f"{picture.width} x {picture.height}", *map(duration, times))
