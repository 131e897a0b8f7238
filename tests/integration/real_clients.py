"""Run DVR-Scan, PlantCV and Birdwatcher from PyPI, unmodified, on otd and on MOG2.

Each gets an environment of its own, with otd built from this clone. That downloads about 1 GB,
so pytest does not collect this file. Exits with 1 if a check fails.

    python tests/integration/real_clients.py DIRECTORY [--road VIDEO] [--only CLIENT]

DIRECTORY keeps the environments between runs. VIDEO is traffic_camera.mp4 from DVR-Scan's tests.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

PACKAGES = {
    "dvr-scan": "dvr-scan-headless==1.8.2.1",
    "plantcv": "plantcv==4.11.3",
    "birdwatcher": "birdwatcher==0.5.0",
}
SUBTRACTORS = ("otd", "MOG2")
SIZE, FPS, SIDE, LANE = (320, 240), 25, 48, 150
ROAD_OPTIONS = "-a 631 532 841 532 841 659 631 659 -l 4 -tb 0 -tp 6"
# The frames in which DVR-Scan's own tests expect events.
ROAD_EVENTS = ((9, 149), (358, 491), (542, 576))


# ---- In a client's environment ----


def render_frames(positions, kind="street", grey=False):
    """(frame, truth) for each x position of a square, or for None, which is the empty scene."""
    import numpy as np

    from otd.evaluation.scenes import Sensor, create_background, create_textured_square, paste

    rng, background = np.random.default_rng(0), create_background(kind, SIZE).astype(np.float32)
    background = background.mean(axis=2) if grey else background
    square, sensor = create_textured_square(SIDE, background, rng), Sensor(background.shape, rng)
    for x in positions:
        image, truth = background.copy(), np.zeros(background.shape[:2], bool)
        if x is not None:
            truth[paste(image, square, x, LANE).slices] = True
        yield sensor.record(image), truth


def write_video(path, positions):
    import cv2

    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), FPS, SIZE)
    for frame, _ in render_frames(positions):
        writer.write(frame)
    writer.release()
    return path


def run_dvr_scan(subtractor, video, options):
    """DVR-Scan's events as (first frame, last frame)."""
    patch = "import otd; otd.patch_opencv(); " if subtractor == "otd" else ""
    code = f"{patch}from dvr_scan.__main__ import main; main()"
    command = [sys.executable, "-c", code, "-i", str(video), "-so", "-q", *options.split()]
    timestamps = subprocess.check_output(command, text=True).replace(",", " ").split()
    time_fields = [map(float, stamp.split(":")) for stamp in timestamps]
    frames = [round(FPS * (3600 * h + 60 * m + s)) for h, m, s in time_fields]
    return list(zip(frames[::2], frames[1::2], strict=True))


def matches_road_events(found):
    """Each passage is found from its start, and no event lies outside the passages."""
    tolerance = FPS // 2
    return all(
        any(abs(start - first) <= tolerance for start, _ in found) for first, _ in ROAD_EVENTS
    ) and all(
        any(first - tolerance <= start and end <= last + tolerance for first, last in ROAD_EVENTS)
        for start, end in found
    )


def check_dvr_scan(road):
    parking = [None] * 300 + list(range(-SIDE, 140, 4)) + [140] * 900
    parked = len(parking) - 900

    def has_one_parking_event(found):
        return len(found) == 1 and 300 <= found[0][0] < parked < found[0][1] < len(parking) - FPS

    with tempfile.TemporaryDirectory() as directory:
        static_path, parking_path = Path(directory, "still.avi"), Path(directory, "parking.avi")
        cases = [
            ("static clip", write_video(static_path, [None] * 400), "", lambda found: not found),
            (
                f"parks at {parked}",
                write_video(parking_path, parking),
                "-tb 0 -tp 6",
                has_one_parking_event,
            ),
        ]
        if road:
            cases.append(("road", road, ROAD_OPTIONS, matches_road_events))
        else:
            print("| DVR-Scan, road | | | not run: pass --road |")
        for name, video, options, passes in cases:
            otd_result, mog2_result = (
                run_dvr_scan(subtractor, video, options) for subtractor in SUBTRACTORS
            )
            yield f"DVR-Scan events, {name}", otd_result, mog2_result, passes(otd_result)


def compute_iou(mask, truth):
    return ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum()


def score_plantcv():
    from plantcv import plantcv

    for kind in ("street", "gravel", "hills"):
        for colour in ("colour", "grey"):
            (empty, _), (image, truth) = render_frames([None, 130], kind, colour == "grey")
            mask = plantcv.background_subtraction(background_image=empty, foreground_image=image)
            yield f"PlantCV IoU, {kind}, {colour}", compute_iou(mask, truth)


def score_birdwatcher():
    import birdwatcher

    # It uses history=3, so it sees what has just appeared or moves fast.
    for name, positions in (
        ("lands", [130]),
        ("flies", range(0, 270, 54)),
        ("walks", range(0, 99, 4)),
    ):
        subtractor = birdwatcher.BackgroundSubtractorMOG2()
        crops = [
            (frame[:, 2:], truth[:, 2:])
            for frame, truth in render_frames([None] * 30 + [*positions])
        ]
        scores = [(subtractor.apply(frame), truth) for frame, truth in crops][30:]
        yield f"Birdwatcher IoU, {name}", sum(compute_iou(*pair) for pair in scores) / len(scores)


def score_client(client, subtractor):
    if subtractor == "otd":
        import otd

        otd.patch_opencv()
    return dict({"plantcv": score_plantcv, "birdwatcher": score_birdwatcher}[client]())


def check_masks(client):
    import multiprocessing

    # A new process for each, since a client may keep the factory that it first saw.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        otd_result, mog2_result = [
            pool.apply(score_client, (client, subtractor)) for subtractor in SUBTRACTORS
        ]
    for name, score in otd_result.items():
        yield name, f"{score:.2f}", f"{mog2_result[name]:.2f}", score >= min(0.8, mog2_result[name])


def check_client(client, road):
    rows = list(check_dvr_scan(road) if client == "dvr-scan" else check_masks(client))
    for name, otd_result, mog2_result, passed in rows:
        print(f"| {name} | {otd_result} | {mog2_result} | {'ok' if passed else 'FAILED'} |")
    return all(passed for *_, passed in rows)


# ---- In the caller's environment ----


def install_packages(directory, *requirements):
    python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(directory, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *requirements], check_client=True)
    return python


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("directory", type=Path)
    parser.add_argument("--road", type=Path)
    parser.add_argument("--only", choices=PACKAGES)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return not check_client(options.only, options.road)

    failed, road = False, ["--road", options.road.resolve()] if options.road else []
    with tempfile.TemporaryDirectory() as wheel_directory:
        clone, script = Path(__file__).resolve().parents[2], Path(__file__).resolve()
        build = [
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "-q",
            "--no-deps",
            "-w",
            wheel_directory,
            clone,
        ]
        subprocess.run(build, check_client=True)
        [wheel] = Path(wheel_directory).glob("*.whl")
        print("| | otd | MOG2 | |\n|---|---|---|---|", flush=True)
        for client in [options.only] if options.only else PACKAGES:
            directory = options.directory.resolve() / client
            install_packages(directory, PACKAGES[client])
            python = install_packages(directory, "--force-reinstall", "--no-deps", wheel)
            command = [python, script, directory, "--inside", "--only", client, *road]
            failed |= subprocess.run(command, cwd=wheel_directory).returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
