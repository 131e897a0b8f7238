"""The report, in a real browser, which is driven over its DevTools pipe."""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote

import pytest

import otd
from otd.sinks import report
from tests.support.commands import run_detect
from tests.support.media_files import LANE, SIDE, render_crossing
from tests.support.recordings import decode_video, encode_video
from tests.support.viewer_client import CHROMIUM

FRAMES = list(render_crossing(100, visits=((21, 40), (71, 90)))[0])
SOURCE, ZONE = "<img src=x onerror=alert(1)> #é%20&amp;.mp4", '"></script><script>alert(1)</script>'
BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe"
)
INSPECTION = """(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  if (document.readyState != "complete") await new Promise((done) => (onload = done));
  const found = {
    title: document.title,
    lanes: all(".lane").map((lane) => lane.textContent),
    marks: all(".lane a").map((mark) => document.querySelector(mark.hash).innerText),
    pictures: all("img").map((image) => image.naturalWidth),
    clips: all("figcaption a").map((link) => link.getAttribute("href")),
    scripts: document.scripts.length,
    fits: document.documentElement.scrollWidth <= innerWidth,
  };
  const canvas = new OffscreenCanvas(160, 120).getContext("2d");
  canvas.drawImage(document.querySelector(".map img"), 0, 0);
  const redness = ([red, green, blue]) => red - blue;
  found.heat = [LANE, 20].map((y) => redness(canvas.getImageData(60, y, 1, 1).data));
  document.querySelector("figure button").click();
  const video = document.querySelector("figure video");
  await new Promise((done, fail) => Object.assign(video, { ontimeupdate: done, onerror: fail }));
  return { ...found, preview: [video.videoWidth, video.duration] };
})()""".replace("LANE", str(LANE + SIDE // 2))


@pytest.fixture
def browser(tmp_path):
    """Yields a function that opens a page and returns the value of a script."""
    if not CHROMIUM or os.name != "posix":
        pytest.skip("needs Chromium")
    flags = [*BROWSER_FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *flags]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call_method(method, session=None, **params):
        message = {"id": 1, "method": method, "params": params}
        process.stdin.write(json.dumps(message | (session or {})).encode() + b"\0")
        process.stdin.flush()
        while True:
            response = json.loads(b"".join(iter(lambda: process.stdout.read(1) or b"\0", b"\0")))
            if "id" in response:
                return response["result"]

    def evaluate_script(path, script):
        target = call_method("Target.createTarget", url="about:blank")
        session = call_method("Target.attachToTarget", flatten=True, **target)
        call_method("Page.navigate", session, url=path.absolute().as_uri())
        parameters = {"expression": script, "awaitPromise": True, "returnByValue": True}
        evaluation = call_method("Runtime.evaluate", session, timeout=60_000, **parameters)
        assert "exceptionDetails" not in evaluation, evaluation
        return evaluation["result"]["value"]

    with process:  # it ends when its pipe closes
        yield evaluate_script


def test_page_is_self_contained_and_escapes_names(browser):
    zone = f"{ZONE}=0,0,159,0,159,119,0,119"
    run_detect(
        encode_video(SOURCE, FRAMES), "--zone", zone, "--report=out/r.html", "--clips=my clips"
    )
    os.mkdir("elsewhere")
    page = browser(Path(shutil.copy("out/r.html", "elsewhere")), INSPECTION)
    assert (page["title"], page["lanes"], page["scripts"]) == (f"Motion in {SOURCE}", [ZONE], 1)
    assert page["marks"] == [
        f"0:00:00.800 to 0:00:01.560\nMotion · {ZONE} · → right · clip",
        f"0:00:02.800 to 0:00:03.560\nMotion · {ZONE} · → right · clip",
    ]
    assert (page["pictures"], page["fits"]) == ([160] * 3, True)
    assert page["heat"][0] > 30 > abs(page["heat"][1])
    assert page["preview"] == [160, pytest.approx(2.6, abs=0.2)]
    assert [len(decode_video(Path("out", unquote(link)))[0]) > 20 for link in page["clips"]] == [
        True
    ] * 2


def test_sources_share_a_page_that_lists_warnings():
    encode_video("quiet.mp4", FRAMES[:1])
    truncated = encode_video(Path("cut.mkv"), FRAMES)
    os.truncate(truncated, truncated.stat().st_size * 2 // 3)
    with pytest.raises(AssertionError, match="truncated"):
        run_detect("quiet.mp4", truncated, "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert page.index("quiet.mp4</a>: 0 motion events") < page.index("cut.mkv</a>: 1 motion event")
    assert "<li>truncated after frame" in page


def test_page_is_limited_but_counts_every_event(monkeypatch):
    monkeypatch.setattr(report, "MAX_CARDS", 3)
    monkeypatch.setattr(report, "MAX_PREVIEWS", 2)
    with otd.EventDetector(sinks=[report.ReportSink("r.html")]) as detector:
        for index, frame in enumerate(FRAMES[:40] + FRAMES[10:40] * 19):
            detector.process_frame(frame, index / 5)
    page = Path("r.html").read_text("utf-8")
    assert (page.count("<figure"), page.count("<button")) == (3, 2)
    assert "20 motion events" in page
    assert len(page) < 200_000


def test_crossings_are_counted_separately_from_motion():
    areas = "--zone", "all=0,0,1,1", "--line", "gate=60,0,60,119"
    run_detect(encode_video("a.mp4", FRAMES[:50]), *areas, "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert "1 motion event and 1 crossing" in page
    assert page.index("<h3>Motion events") < page.index("<td>all") < page.index("<h3>Crossings")
    assert "Crossing &middot; gate" in page
