"""Frame rate, lag and memory of `otd view` on a live 720p source, in a headless Chromium."""

from __future__ import annotations

import subprocess
import threading
import time
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import cycle
from typing import IO

import av
import numpy as np
import psutil

from bench.common.tables import Rows, print_machine, print_table
from otd.evaluation.scenes import Camera
from tests.support.viewer_client import launch_browser, run_viewer

FPS, SIZE, LOOP_FRAMES, WARM_UP_SECONDS = 25, (1280, 720), 50, 5
# Records the number and the wall-clock time of each frame that the page draws.
RECORD_FRAMES = r"""() => {
  const position = document.getElementById("position");
  const getNumber = () => +position.textContent.match(/frame (\d+)/)[1];
  window.drawnFrames = [];
  new MutationObserver(() => drawnFrames.push([getNumber(), Date.now() / 1000]))
    .observe(position, { childList: true });
}"""


def encode_loop() -> list[bytes]:
    """H.264 packets, encoded in advance since a camera has its own encoder."""
    camera, encoder = Camera(SIZE), av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.framerate = *SIZE, "yuv420p", FPS
    encoder.options = {"preset": "veryfast", "tune": "zerolatency"}
    frames = (
        av.VideoFrame.from_ndarray(f, "bgr24") for f in camera.render_frames(10, LOOP_FRAMES - 10)
    )
    return [bytes(packet) for frame in frames for packet in encoder.encode(frame)]


def send_packets(
    packets: Sequence[bytes], pipe: IO[bytes], due_times: list[float], stop: threading.Event
) -> None:
    """Lag counts from a frame's due time, so it includes any wait for a full pipe."""
    start_time = time.time()
    for index, packet in enumerate(cycle(packets)):
        due_times.append(start_time + index / FPS)
        if stop.wait(due_times[-1] - time.time()):
            return
        pipe.write(packet)
        pipe.flush()


def get_cpu_seconds(server: psutil.Process) -> np.ndarray:
    """Of the server, and of this process's other descendants, which are the browser's."""
    browser = [each for each in psutil.Process().children(recursive=True) if each != server]
    return np.array([sum(sum(p.cpu_times()[:2]) for p in group) for group in ([server], browser)])


def measure_views(views: Sequence[str], seconds: float) -> Rows:
    yield [
        *("View", "Frames a second", "Median lag, s", "Maximum lag, s"),
        *("Server, cores", "Browser, cores", "Server memory, MB"),
    ]
    packets, due_times, stop = encode_loop(), [], threading.Event()
    with launch_browser() as browser, run_viewer("-", stdin=subprocess.PIPE) as viewer:
        page, process = browser.new_page(), psutil.Process(viewer.pid)
        page.goto(viewer.url)
        page.evaluate(RECORD_FRAMES)
        arguments = packets, viewer.stdin, due_times, stop
        (sender := threading.Thread(target=send_packets, args=arguments, daemon=True)).start()
        page.locator("#position", has_text="frame").wait_for()
        for view in views:
            page.click(f"#views [value={view}]")
            time.sleep(WARM_UP_SECONDS)
            start_time, megabytes = time.time(), []
            start_cpu_seconds = get_cpu_seconds(process)
            for _ in range(4):
                time.sleep(seconds / 4)
                megabytes.append(f"{process.memory_info().rss / 1e6:.0f}")
            cores = (get_cpu_seconds(process) - start_cpu_seconds) / seconds
            lags = [
                draw_time - due_times[number - 1]
                for number, draw_time in page.evaluate("drawnFrames.splice(0)")
                if 0 <= draw_time - start_time < seconds
            ]
            figures = f"{len(lags) / seconds:.1f}", f"{np.median(lags):.2f}", f"{max(lags):.2f}"
            yield [view, *figures, *(f"{each:.2f}" for each in cores), ", ".join(megabytes)]
        stop.set()
        sender.join()


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="for each view (60)")
    parser.add_argument("--views", nargs="+", default=["image", "comparison"])
    options = parser.parse_args()
    print_machine()
    title = f"H.264 of {SIZE[0]}x{SIZE[1]} at {FPS} frames a second, through a pipe"
    print_table(title, measure_views(options.views, options.seconds))


if __name__ == "__main__":
    main()
