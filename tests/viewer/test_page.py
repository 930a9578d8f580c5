import base64
import os
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import modeseek as ms
from modeseek.cli import run

from cases import PHOTO, add_noise, film, three_classes


def drop(page, name):
    """Drop a file on the page, as a file manager does."""
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        const bytes = Uint8Array.from(atob(text), c => c.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, [name, base64.b64encode(Path(name).read_bytes()).decode()])


def drag(page, element, start, end):
    """Between two places given as shares of an element's sides."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    for (x, y), act in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        act()


def slide(page, title, share):
    drag(
        page,
        page.locator(f'.q-slider:has([aria-label="{title}"]), .q-slider[aria-label="{title}"]'),
        (0.5, 0.5),
        (share, 0.5),
    )


def settle(page, command):
    expect(page.locator(".command")).to_contain_text(command)
    page.wait_for_timeout(250)
    expect(page.locator(".busy")).to_be_hidden()
    expect(page.locator(".error")).to_be_hidden()
    if folder := os.environ.get("MODESEEK_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{len(list(Path(folder).iterdir())):02}.png"))


def reproduce(page):
    """The download, the shown command's last output, and the shown Python's result."""
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    name = download.value.suggested_filename
    download.value.save_as(f"saved-{name}")
    for line in page.locator(".command").inner_text().splitlines():
        words = shlex.split(line)[1:]
        assert run(words) == 0
    exec(page.locator(".python").inner_text(), scope := {})
    return f"saved-{name}", words[words.index("-o") + 1], scope["result"]


def assert_reproduced(page):
    saved, made, result = reproduce(page)
    np.testing.assert_array_equal(ms.io.read_image(saved), ms.io.read_image(made))
    np.testing.assert_array_equal(
        ms.io.read_image(saved), result * 255 if result.dtype == bool else result
    )


def test_every_view_of_a_photograph_is_what_its_recipe_gives(page):
    name = "<b onclick=x>$(it's) 照片.png"
    ms.io.write_image(name, PHOTO)
    drop(page, name)
    expect(page.locator(".title")).to_have_text(name)
    settle(page, "照片")
    before = page.locator(".canvas img").first.get_attribute("src")
    for title, share in (
        ("Spatial radius", 0.1),
        ("Level of detail", 0.75),
        ("Minimum size", 0.03),
    ):
        slide(page, title, share)
    settle(page, "--min-size")
    assert page.locator(".canvas img").first.get_attribute("src") != before
    assert_reproduced(page)
    page.locator(".canvas").hover()
    expect(page.locator(".hint")).to_contain_text("pixels within")

    for tab, command in [
        ("Boundaries", "segment"),
        ("Filtered", "filter"),
        ("Edges", "edges"),
        ("Classes", "classify"),
    ]:
        page.get_by_role("tab", name=tab).click()
        settle(page, f"modeseek {command}")
        assert_reproduced(page)
    expect(page.locator(".plot")).to_be_visible()
    page.get_by_role("tab", name="Filtered").click()
    slide(page, "Pyramid level", 0.25)
    settle(page, "--levels 1")
    assert_reproduced(page)
    drag(page, page.locator(".canvas"), (0.2, 0.02), (0.75, 0.6))
    settle(page, "modeseek extract")
    assert_reproduced(page)


def test_a_volume_is_seen_by_slices(page):
    truth = np.stack([np.roll(three_classes(60), 3 * n, 0) for n in range(20)])
    volume = ms.io.LoadedImage(add_noise("gaussian", truth, 0), spacing=(2.0, 0.5, 0.5))
    ms.io.write_image("scan.nii.gz", volume)
    drop(page, "scan.nii.gz")
    settle(page, "scan.nii.gz")
    page.get_by_role("tab", name="Classes").click()
    slide(page, "Classes", 0.1)
    settle(page, "--classes 3")
    before = page.locator(".canvas img").first.get_attribute("src")
    slide(page, "Slice", 0.9)
    expect(page.locator(".canvas img").first).not_to_have_attribute("src", before)
    assert_reproduced(page)


def test_a_target_is_drawn_tracked_and_redrawn(page):
    frames, truth = film([None if 28 <= n < 33 else (60 + 2 * n, 90, 48, 36, 0) for n in range(41)])
    with ms.io.write_video("clip.mp4") as add:
        for number, frame in enumerate(frames):
            add(frame, number / 25)
    drop(page, "clip.mp4")
    expect(page.locator(".hint")).to_have_text("Frame 0")
    drag(page, page.locator(".canvas"), (0.15, 0.4), (0.35, 0.6))
    settle(page, "modeseek track")
    saved, made, _ = reproduce(page)
    assert Path(saved).read_text() == Path(made).read_text()

    slide(page, "Frame", 0.5)
    page.get_by_text("Likelihood map").click()
    expect(page.locator(".hint")).to_contain_text("Frame 20: confidence")
    drag(page, page.locator(".canvas"), (0.317, 0.4), (0.517, 0.6))
    settle(page, "--start 20")
    saved, _, states = reproduce(page)
    boxes = ms.io.read_boxes(saved).boxes
    np.testing.assert_allclose(boxes, [state.box for state in states], atol=0.01)
    assert ms.metrics.success_auc(truth, boxes) > 0.85


@pytest.mark.parametrize("method", ["meanshift", "fcm"])
def test_a_table_is_clustered_and_its_names_stay_text(page, method):
    points = np.random.default_rng(0).normal(size=(300, 2)) + 8 * (np.arange(300) % 3)[:, None]
    points[5, 1] = np.nan
    pd.DataFrame(points, columns=["<img src=x>", "$a, b$"]).to_csv("t.csv", index=False)
    drop(page, "t.csv")
    settle(page, "modeseek cluster")
    expect(page.get_by_text("<img src=x>")).to_be_visible()
    if method == "meanshift":
        slide(page, "Bandwidth", 0.3)
        page.get_by_text("Animate the climb").click()
        expect(page.locator(".plot[src^='data:image/gif']")).to_be_visible()
    else:
        page.get_by_label("Method").click()
        page.get_by_role("option", name="fcm", exact=True).click()
    settle(page, "--bandwidth" if method == "meanshift" else "--method fcm")
    saved, made, labels = reproduce(page)
    for path in (saved, made):
        np.testing.assert_array_equal(pd.read_csv(path).label.dropna(), labels)


@pytest.mark.parametrize(
    ("name", "text"), [("broken.png", "no picture"), ("t.csv", "a,b\n1,2\ninf,1")]
)
def test_a_bad_file_is_told_in_the_page_and_the_last_one_stays(page, name, text):
    Path(name).write_text(text)
    drop(page, name)
    expect(page.locator(".error")).to_have_text(re.compile(f"^{name}.*(cannot be read|infinite)"))
    expect(page.locator(".title")).to_have_text("astronaut.png")


def test_a_control_used_while_a_file_loads_does_not_lose_it(page):
    with ms.io.write_video("long.mp4") as add:
        for number in range(1500):
            add(PHOTO, number / 25)
    drop(page, "long.mp4")
    page.get_by_role("tab", name="Cut-out").dispatch_event("click")
    expect(page.locator(".title")).to_have_text("long.mp4")
