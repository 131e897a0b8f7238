"""The page of `otd view` in a real browser."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.commands import detect_json_events, run_detect
from tests.support.services import TIMEOUT_SECONDS, wait_until
from tests.support.viewer_client import CHROMIUM, launch_browser, run_viewer

pytest.importorskip("aiohttp")
expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=1000 * TIMEOUT_SECONDS)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

MARKUP_NAME = """-<img src=x onerror=alert(1)> "é" '$(id)' \\ a=b"""
DESKTOP = {"viewport": {"width": 1000, "height": 760}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Opens a paused page. A script error or a request to another server fails the test."""
    problems = []

    def open_paused_page(url, device=DESKTOP):
        page = browser.new_page(**device)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda request: url in request.url or problems.append(request.url))
        page.goto(url)
        page.click("#pause")
        expect(page.locator("#pause")).to_have_text("Play")
        return page

    yield open_paused_page
    for context in browser.contexts:
        context.close()
    assert problems == []


def to_page_position(page, point):
    box = page.locator("#editor").bounding_box()
    return box["x"] + point[0] * box["width"], box["y"] + point[1] * box["height"]


def drag_mouse(page, start, end):
    page.mouse.move(*to_page_position(page, start))
    page.mouse.down()
    page.mouse.move(*to_page_position(page, end), steps=2)
    page.mouse.up()


def drag_finger(page, start, end):
    session = page.context.new_cdp_session(page)
    for event_type, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        touches = [dict(zip("xy", to_page_position(page, p), strict=True)) for p in points]
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": touches})


def press_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def enter_name(page, name):
    page.keyboard.insert_text(name)
    page.keyboard.press("Enter")


def read_command(page):
    return shlex.split(page.text_content("#code").replace("\\\n", ""))


def wait_for_shape(page, prefix, expected):
    """Waits until the server's exported command has these coordinates after `prefix`."""

    def read_coordinates():
        values = (word.removeprefix(prefix) for word in read_command(page) if prefix in word)
        return [float(number) for value in values for number in value.split(",")]

    wait_until(lambda: read_coordinates() == pytest.approx(expected, abs=0.01))


def summarize_events(events):
    return {
        (each["zone"] or each["line"], f"frames {each['first_frame']}\u2013{each['last_frame']}")
        for each in events
    }


@pytest.mark.slow
def test_drawn_shapes_give_the_same_events_in_every_export(video, open_page):
    with run_viewer(video) as viewer:
        page = open_page(viewer.url)
        page.click("text=Add zone")
        drag_mouse(page, (0.3, 0.5), (0.7, 0.9))
        enter_name(page, MARKUP_NAME)
        page.click("text=Add line")
        drag_mouse(page, (0.4, 0.3), (0.4, 0.95))
        enter_name(page, "gate")
        for name, value in (("var_threshold", "20"), ("hold", "3"), ("min_area", "50")):
            page.fill(f"[data-name={name}] [type=number]", value)
            page.keyboard.press("Enter")
        expect(page.locator("#code")).to_contain_text("--min-area=50")

        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as("otd.toml")
        expected = summarize_events(detect_json_events("--config", "otd.toml"))
        assert {name for name, _ in expected} == {MARKUP_NAME, "gate"}

        page.click("#restart")
        expect(page.locator("#position")).to_contain_text("frame 1 ")
        expect(page.locator("#events li")).to_have_count(0)
        page.click("#pause")
        expect(page.locator("#shapes .line .count")).to_have_text("→ 1")
        expect(page.locator("#shapes .zone .count")).to_have_text("1 event")
        page.locator("#events .zone.ended").first.wait_for()
        page.click("#pause")
        shown = page.locator("#events .ended").evaluate_all(
            "rows => rows.map(row => [...row.querySelectorAll('strong, .frames')]"
            ".map(each => each.textContent))"
        )
        assert set(map(tuple, shown)) == expected
        expect(page.locator("#events img").first).to_have_js_property("naturalWidth", 160)
        expect(page.locator("#outlines .zone text")).to_have_text(MARKUP_NAME)
        expect(page.locator("img[src=x]")).to_have_count(0)

        command = read_command(page)
        assert {"--var-threshold=20", "--hold=3"} <= set(command)
        assert (
            summarize_events(json.loads(run_detect(*command[2:], "--format=json").stdout))
            == expected
        )
        page.click("text=Python")
        output = subprocess.check_output([sys.executable, "-c", page.text_content("#code")])
        messages = map(json.loads, output.splitlines())
        assert summarize_events(m["event"] for m in messages if m["type"] == "end") == expected

        page.context.grant_permissions(["clipboard-read"])
        page.click("#copy")
        copied = page.evaluate("navigator.clipboard.readText()")
        assert copied.strip() == page.text_content("#code").strip()


def test_mouse_and_keyboard_edit_shapes(video, open_page):
    with run_viewer(video, "--line=gate=80,0,80,60") as viewer:
        page = open_page(viewer.url)
        drag_mouse(page, (0.5, 0.25), (0.6, 0.35))
        wait_for_shape(page, "--line=gate=", [0.6, 0.1, 0.6, 0.6])
        drag_mouse(page, (0.6, 0.6), (0.9, 0.6))
        wait_for_shape(page, "--line=gate=", [0.6, 0.1, 0.9, 0.6])

        page.click("text=Add region")
        for corner in ((0.1, 0.1), (0.3, 0.1), (0.3, 0.4), (0.1, 0.1)):
            page.mouse.click(*to_page_position(page, corner))
        wait_for_shape(page, "--roi=", [0.1, 0.1, 0.3, 0.1, 0.3, 0.4])
        enter_name(page, "path")
        page.get_by_label("Delete path").click()
        wait_for_shape(page, "--roi=", [])

        page.get_by_text("Add zone").press("Enter")
        press_keys(page, "Space Shift+ArrowRight Space Shift+ArrowDown Space Enter")
        enter_name(page, "gate")
        expect(page.locator("#toast")).to_contain_text("several zones or lines have this name")
        expect(page.get_by_label("Name of the zone")).to_have_value("zone 1")

        page.get_by_text("Add region").focus()
        press_keys(page, "Tab Tab Shift+ArrowLeft Shift+ArrowLeft")
        wait_for_shape(page, "--zone=zone 1=", [0.3, 0.5, 0.4, 0.5, 0.4, 0.6])
        press_keys(page, "Tab Shift+ArrowUp")
        wait_for_shape(page, "--zone=zone 1=", [0.3, 0.4, 0.4, 0.5, 0.4, 0.6])
        press_keys(page, "Delete")
        wait_for_shape(page, "--zone=zone 1=", [])

        page.get_by_label("Sensitivity").press("End")
        expect(page.locator("#code")).to_contain_text("--var-threshold=2 ")
        page.get_by_label("Threshold", exact=True).fill("")
        page.keyboard.press("Enter")
        expect(page.locator("#code")).not_to_contain_text("--var-threshold")


@pytest.mark.slow
def test_demo_on_a_phone(open_page):
    def read_sky_colour(canvas_index=0):
        script = "canvas => [...canvas.getContext('2d').getImageData(5, 5, 1, 1).data]"
        return page.locator("canvas").nth(canvas_index).evaluate(script)[:3]

    with run_viewer() as viewer:
        page = open_page(viewer.url, PHONE)
        page.tap("text=Add zone")
        drag_finger(page, (0.2, 0.2), (0.6, 0.6))
        wait_for_shape(page, "--zone=zone 1=", [0.2, 0.2, 0.6, 0.2, 0.6, 0.6, 0.2, 0.6])
        drag_finger(page, (0.4, 0.4), (0.5, 0.6))
        wait_for_shape(page, "--zone=zone 1=", [0.3, 0.4, 0.7, 0.4, 0.7, 0.8, 0.3, 0.8])
        assert read_command(page)[2] == "SOURCE"
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

        sky_colour = read_sky_colour()
        assert sky_colour[2] > sky_colour[0] > 100
        for view, expected in (("mask", [0, 0, 0]), ("background", sky_colour)):
            page.click(f"[value={view}]")
            expect(page.locator("#stage")).to_have_attribute("data-view", view)
            assert read_sky_colour() == pytest.approx(expected, abs=12)

        page.click("text=vs MOG2")
        page.click("#step")
        expect(page.locator("figcaption")).to_contain_text(["ms per frame", "since frame"])
        assert read_sky_colour(1) == pytest.approx([127] * 3, abs=5)  # MOG2's first mask
    expect(page.locator("#status")).to_have_text("Disconnected")
