import base64
import os
import re
import shlex
import zipfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import modeseek as ms
from modeseek.cli import run

from cases import PHOTO, add_noise, herd, line, three_classes


def drop(page, *names):
    """Drop files on the page, as a file manager does."""
    script = """(files) => {
        const dataTransfer = new DataTransfer();
        for (const [name, text] of files) {
            const bytes = Uint8Array.from(atob(text), c => c.charCodeAt(0));
            dataTransfer.items.add(new File([bytes], name));
        }
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(script, [[n, base64.b64encode(Path(n).read_bytes()).decode()] for n in names])


def choose(page, title, option):
    page.get_by_label(title, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()
    expect(page.get_by_role("listbox")).to_be_hidden()


def download(page, button="Download"):
    with page.expect_download() as started:
        page.get_by_role("button", name=button).click()
    name = started.value.suggested_filename
    started.value.save_as(name := f"saved-{name}" if button == "Download" else name)
    return name


def drag(page, element, start, end, button="left"):
    """Between two places given as shares of an element's sides."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    for (x, y), act in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        act(button=button)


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
    saved, words = download(page), shlex.split(page.locator(".command").inner_text())[1:]
    assert run(words) == 0
    made = Path(words[words.index("-o") + 1])
    kept = made.rename(f"made-{made}")
    exec(page.locator(".python").inner_text(), scope := {})
    assert made.exists()  # the Python saves it too
    return saved, kept, scope["result"]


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
        ("Objects", "split"),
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
    page.get_by_role("tab", name="Classes", exact=True).click()
    slide(page, "Classes", 0.1)
    settle(page, "--classes 3")
    before = page.locator(".canvas img").first.get_attribute("src")
    slide(page, "Slice", 0.9)
    expect(page.locator(".canvas img").first).not_to_have_attribute("src", before)
    assert_reproduced(page)
    choose(page, "Slice across", "the second")
    expect(page.locator(".hint")).to_contain_text("of 0 to 59")
    box = page.locator(".canvas").bounding_box()
    assert box["width"] / box["height"] == pytest.approx(30 / 40, rel=0.02)
    page.locator(".canvas").hover()
    expect(page.locator(".hint")).to_contain_text("voxels in all slices")


def test_targets_are_drawn_watched_corrected_and_kept(page):
    frames, truth, _ = herd([line((30, 50), (210, 50), 41), line((210, 130), (30, 130), 41)])
    with ms.io.write_video("clip.mp4", pixel_aspect=Fraction(3, 2)) as add:
        for number, frame in enumerate(frames):
            add(frame, number / 25)
    drop(page, "clip.mp4")
    expect(page.locator(".hint")).to_have_text("Frame 0")
    canvas = page.locator(".canvas")
    assert canvas.bounding_box()["width"] == pytest.approx(
        2 * canvas.bounding_box()["height"], abs=2
    )

    def draw(target, frame):
        slide(page, "Frame", frame / 40)
        expect(page.locator(".hint")).to_contain_text(f"Frame {frame}")
        x, y, width, height = truth[target, frame] / (240, 180, 240, 180)
        drag(page, canvas, (x, y), (x + width, y + height))

    draw(0, 0)
    settle(page, "--box ")
    saved, made, _ = reproduce(page)
    assert Path(saved).read_text() == Path(made).read_text()
    draw(0, 30)
    settle(page, "--boxes starts.csv")
    choose(page, "Target that I draw", "2")
    draw(1, 10)
    expect(page.locator(".status")).to_contain_text("Targets: 2")
    drag(page, canvas, (0.1, 0.1), (0.3, 0.3), button="right")
    page.reload()
    settle(page, "--boxes starts.csv")
    assert [start[:2] for start in ms.io.read_starts(download(page, "starts.csv"))] == [
        (0, 1),
        (10, 2),
        (30, 1),
    ]
    saved, made, found = reproduce(page)
    assert Path(saved).read_text() == Path(made).read_text()
    assert ms.metrics.success_auc(truth[0], found.boxes[found.targets == 1]) > 0.8

    slide(page, "Frame", 0.5)
    page.get_by_text("Likelihood map").click()
    canvas.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".hint")).to_contain_text("Frame 21: confidence")
    page.get_by_label("Play or pause").click()
    expect(page.locator(".hint")).to_contain_text("Frame 40")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".status")).to_contain_text("Targets: 1")
    choose(page, "Method", "classic")
    settle(page, "--method classic")
    choose(page, "Follow", "all that moves, as targets")
    settle(page, "--moving")
    choose(page, "Follow", "all that moves, as masks")
    settle(page, "modeseek motion")
    assert len(zipfile.ZipFile(download(page)).namelist()) == 41


def test_a_turned_hevc_clip_comes_through_the_file_picker(page):
    with av.open("phone.mp4", "w") as container:
        stream = container.add_stream(
            "libx265", 25, {"x265-params": "log-level=none"}, width=240, height=180
        )
        stream.set_display_rotation(90)
        for frame in herd([line((30, 50), (90, 50), 5)])[0]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Open or drop").click()
    chooser.value.set_files("phone.mp4")
    expect(page.locator(".hint")).to_have_text("Frame 0")
    box = page.locator(".canvas").bounding_box()
    assert box["width"] < box["height"]


def test_a_download_waits_for_the_settings_and_an_error_withdraws_it(page):
    ms.io.write_image("photo.png", PHOTO.repeat(4, 0).repeat(4, 1))
    drop(page, "photo.png")
    settle(page, "photo.png")
    page.get_by_role("tab", name="Filtered").click()
    assert download(page) == "saved-filtered.png"
    page.get_by_label("Spatial radius, typed").fill("2.25")
    settle(page, "--spatial-radius 2.25")
    page.reload()
    settle(page, "filter photo.png -o filtered.png --spatial-radius 2.25")
    page.get_by_label("Spatial radius, typed").fill("-1")
    expect(page.locator(".error")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Download")).to_be_disabled()
    expect(page.locator(".command")).to_be_hidden()


def test_zoom_scribbles_and_painted_classes(page):
    ms.io.write_image("photo.png", PHOTO)
    drop(page, "photo.png")
    settle(page, "photo.png")
    canvas, picture = page.locator(".canvas"), page.locator(".canvas img").first
    drag(page, canvas, (0.3, 0.2), (0.6, 0.8))  # the line between before and after
    page.get_by_label("Zoom in").click()
    expect(picture).to_have_js_property("naturalWidth", -(-PHOTO.shape[1] // 2))
    page.get_by_label("Fit").click()
    expect(picture).to_have_js_property("naturalWidth", PHOTO.shape[1])
    settle(page, "modeseek segment")
    drag(page, canvas, (0.2, 0.1), (1.2, 0.6))
    settle(page, "modeseek extract")
    x, _, width, _ = map(int, page.locator(".command").inner_text().split()[-1].split(","))
    assert x + width == PHOTO.shape[1]
    choose(page, "Draw", "on the ground")
    drag(page, canvas, (0.8, 0.2), (0.8, 0.5))
    settle(page, "--background background.png")
    download(page, "background.png")
    assert_reproduced(page)
    page.get_by_text("Transparent picture").click()
    settle(page, "--transparent")
    saved, made, result = reproduce(page)
    for path in (saved, made):
        np.testing.assert_array_equal(ms.io.load_image(path).mask, result)

    page.get_by_role("tab", name="Paint").click()
    expect(page.locator(".status")).to_contain_text("Paint a few")
    drag(page, canvas, (0.1, 0.1), (0.1, 0.4))
    choose(page, "Class to paint", "2")
    drag(page, canvas, (0.4, 0.7), (0.5, 0.9))
    settle(page, "classify-regions")
    download(page, "training.png")
    assert_reproduced(page)


def test_a_file_is_opened_by_what_it_is(page):
    Image.fromarray(PHOTO).save("bare", "JPEG")
    drop(page, "bare")
    settle(page, "segment bare")
    pages = [Image.fromarray(PHOTO), Image.fromarray(PHOTO[:90])]
    pages[0].save("pages.tif", save_all=True, append_images=pages[1:])
    drop(page, "pages.tif")
    expect(page.locator(".notice")).to_contain_text("page 0 of the file's 2")
    page.get_by_label("Page, typed").fill("1")
    page.get_by_label("Bands").fill("1,2")
    settle(page, "--page 1 --bands 1,2")
    assert_reproduced(page)
    pages[0].save("paper.pdf")
    drop(page, "paper.pdf")
    expect(page.locator(".error")).to_contain_text("paper.pdf")
    expect(page.locator(".title")).to_have_text("pages.tif")
    for number in range(3):
        pages[0].save(f"frame{number}.png")
    drop(page, "frame0.png", "frame1.png", "frame2.png")
    expect(page.locator(".hint")).to_have_text("Frame 0")


def test_a_table_has_controls_for_what_its_errors_ask(page):
    rng = np.random.default_rng(0)
    places = rng.normal(size=(200, 2)) / 10 + (50, 8) + np.arange(200)[:, None] % 2
    rows = [
        f"{'n/d' if n == 7 else n * n},{lat:.4f},{lon:.4f}" for n, (lat, lon) in enumerate(places)
    ]
    Path("t.csv").write_text("\n".join(["numéro,lat,lon", *rows, "1,,8"]), "cp1252")
    drop(page, "t.csv")
    expect(page.locator(".error")).to_contain_text("--encoding")
    page.get_by_label("Encoding").fill("cp1252")
    settle(page, "--metric haversine")
    expect(page.locator(".notice")).to_contain_text("n/d")
    expect(page.locator(".status")).to_have_text(
        "Clusters: 2 in 200 rows; 1 with an empty cell left out"
    )
    page.get_by_label("Clusters, typed").fill("25")
    settle(page, "--n-clusters 25")
    saved, made, _ = reproduce(page)
    assert Path(saved).read_bytes() == Path(made).read_bytes()


def test_a_workbook_comes_back_whole(page):
    rows = np.random.default_rng(0).normal(size=(90, 5)) + 8 * (np.arange(90) % 3)[:, None]
    with pd.ExcelWriter("book.xlsx") as book:
        for sheet in ("data", "other"):
            pd.DataFrame(rows, columns=["sample", "1", "2", "3", "dry mass"]).to_excel(
                book, sheet_name=sheet, index=False
            )
    drop(page, "book.xlsx")
    settle(page, "labelled.xlsx")
    saved, made, labels = reproduce(page)
    for path in (saved, made):
        sheets = pd.read_excel(path, None)
        assert list(sheets) == ["data", "other"]
        np.testing.assert_array_equal(sheets["data"].label, labels)


@pytest.mark.parametrize("method", ["meanshift", "fcm"])
def test_a_table_is_clustered_and_its_names_stay_text(page, method):
    points = np.random.default_rng(0).normal(size=(300, 2)) + 8 * (np.arange(300) % 3)[:, None]
    points[5, 1] = np.nan
    pd.DataFrame(points, columns=["<img src=x>", "$a, b$"]).to_csv("t.csv", index=False)
    drop(page, "t.csv")
    settle(page, "modeseek cluster")
    expect(page.get_by_text("<img src=x>")).to_be_visible()
    choose(page, "Method", method)
    settle(page, f"--method {method}")
    if method == "meanshift":
        slide(page, "Bandwidth", 0.3)
        page.get_by_text("Animate the climb").click()
        expect(page.locator(".plot[src^='data:image/gif']")).to_be_visible()
    settle(page, "--bandwidth" if method == "meanshift" else "--method fcm")
    saved, made, labels = reproduce(page)
    for path in (saved, made):
        np.testing.assert_array_equal(pd.read_csv(path).label.dropna(), labels)


@pytest.mark.parametrize(("name", "text"), [("broken.png", "no picture"), ("t.csv", "")])
def test_a_bad_file_is_told_in_the_page_and_the_last_one_stays(page, name, text):
    Path(name).write_text(text)
    drop(page, name)
    expect(page.locator(".error")).to_have_text(re.compile(f"^{name}.*cannot be read"))
    expect(page.locator(".title")).to_have_text("astronaut.png")


def test_a_control_used_while_a_file_loads_does_not_lose_it(page):
    with ms.io.write_video("long.mp4") as add:
        for number in range(1500):
            add(PHOTO, number / 25)
    drop(page, "long.mp4")
    page.get_by_role("tab", name="Cut-out").dispatch_event("click")
    expect(page.locator(".title")).to_have_text("long.mp4")
