import csv
import json
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import otd
from otd.cli import demo
from tests.support.commands import (
    assert_rejected,
    detect_json_events,
    get_spans,
    read_tree,
    run_detect,
    run_otd,
)
from tests.support.media_files import (
    LANE,
    SIDE,
    cv2,
    read_image,
    read_video,
    render_crossing,
    write_image,
    write_images,
    write_video,
)

FRAMES, _ = render_crossing(100, visits=((21, 40), (81, 90)))
requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("originals")
    write_video(directory / "clip.avi", FRAMES)
    write_video(directory / "small.avi", [frame[:60, :80].copy() for frame in FRAMES[:5]])
    write_images(directory / "stills", FRAMES[:3], "mask{:06}.png")
    write_image(directory / "roi.png", np.full((120, 160), 255, np.uint8))
    write_image(directory / "black.png", np.zeros((120, 160), np.uint8))
    subtractor = otd.BackgroundSubtractorOTD(rank=3)
    subtractor.apply(FRAMES[0])
    subtractor.save(directory / "model.otd")
    (directory / "empty.mp4").touch()
    (directory / "text.mp4").write_text("not a video")
    (directory / "nothing").mkdir()
    return directory


@pytest.fixture
def work_directory(input_directory, tmp_path, monkeypatch):
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def compute_masks(frames, subtractor=None):
    subtractor = subtractor or otd.BackgroundSubtractorOTD()
    return [subtractor.apply(frame) for frame in frames]


def read_masks(directory):
    return [read_image(path) for path in sorted(directory.glob("mask*.png"))]


def test_prints_events_and_a_summary_by_default(work_directory):
    before = read_tree(work_directory)
    result = run_detect("clip.avi")
    first, second = result.stdout.splitlines()
    assert first.startswith("clip.avi  0:00:00.800 to 0:00:01.560  frames 21-40  box ")
    assert "frames 81-90" in second
    assert re.fullmatch(r"100 frames in [\d.]+ s \(\d+ a second\), 2 events\n", result.stderr)
    assert read_tree(work_directory) == before


def test_outputs_match_the_library(work_directory):
    outputs = {"masks": "out/masks", "overlay": "o.mp4", "background": "b.png", "save-model": "m"}
    result = run_detect("clip.avi", *(f"--{option}={path}" for option, path in outputs.items()))
    subtractor = otd.BackgroundSubtractorOTD()
    assert np.array_equal(
        read_masks(work_directory / "out/masks"), compute_masks(FRAMES, subtractor)
    )
    for background in (
        read_image(work_directory / "b.png"),
        otd.BackgroundSubtractorOTD.load("m").getBackgroundImage(),
    ):
        assert np.array_equal(background, subtractor.getBackgroundImage())
    overlay = read_video("o.mp4")
    assert len(overlay) == 100
    centre = np.s_[LANE + 4 : LANE + 20, 14:30]
    tinted = FRAMES[20][centre].mean(axis=(0, 1)) / 2 + (0, 0, 127)
    assert overlay[20][centre].mean(axis=(0, 1)) == pytest.approx(tinted, abs=10)
    assert not result.stdout
    assert all(os.path.normpath(path) in result.stderr for path in outputs.values())


def test_mask_video_is_lossless_at_an_odd_size(work_directory):
    frames = [frame[:119, :159] for frame in FRAMES[:30]]
    run_detect(write_images(work_directory / "odd", frames), "--masks", "masks.mkv")
    assert np.array_equal(np.array(read_video("masks.mkv"))[..., 0], compute_masks(frames))


def test_events_have_times_and_boxes(work_directory):
    event = detect_json_events("clip.avi")[0]
    assert (event["start"], event["end"]) == (0.8, 1.56)
    box = [event[key] for key in ("x", "y", "width", "height")]
    assert box == pytest.approx([10, LANE, 4 * 19 + SIDE, SIDE], abs=4)
    (peak_object,) = event["objects"]
    expected = [10 + 4 * (event["peak_frame"] - 21), LANE, SIDE, SIDE]
    assert list(peak_object.values()) == pytest.approx(expected, abs=4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--gap 2", [(21, 90)]),
        ("--fps 50", [(21, 90)]),
        ("--min-frames 15", [(21, 40)]),
        ("--min-duration 0.8", [(21, 40)]),
        ("--min-duration 0.4s --gap 0:01", [(21, 40), (81, 90)]),
        ("--min-area 2000", []),
        ("--start 0:00:02", [(81, 90)]),
        ("--end 1.2", [(21, 30)]),
        ("--every 2", [(21, 39), (81, 89)]),
        ("--fps 0.1", [(21, 40), (81, 90)]),
        ("--downscale 2", [(21, 40), (81, 90)]),
        ("--roi 0,0,60,120 --roi 60,0,100,120", [(21, 40), (81, 90)]),
        ("--roi 0,0,160,50", []),
        ("--roi 90,0,70,120", [(36, 40)]),
    ],
)
def test_event_options(work_directory, arguments, expected):
    assert get_spans(detect_json_events("clip.avi", *arguments.split())) == expected


def test_settings_and_roi_reach_the_subtractor(work_directory):
    roi = np.zeros((120, 160), np.uint8)
    roi[:, :64] = 255
    write_image(work_directory / "left.jpg", roi)
    settings = "--history 20 --var-threshold 30 --no-shadows --rank 2 --hold-frames 7"
    run_detect(*f"clip.avi --roi left.jpg --masks out --save-model m {settings}".split())
    subtractor = otd.BackgroundSubtractorOTD(20, 30, False, rank=2)
    subtractor.setHoldFrames(7)
    subtractor.setROI(roi)
    assert np.array_equal(read_masks(work_directory / "out"), compute_masks(FRAMES, subtractor))
    saved = otd.BackgroundSubtractorOTD.load("m")
    assert (saved.getHistory(), saved.getHoldFrames(), saved.getDetectShadows()) == (20, 7, False)


def test_saved_model_resumes_identically(work_directory):
    run_detect(
        write_video(work_directory / "a.avi", FRAMES[:30]), "--save-model", "m", "--history", 90
    )
    resume = "--load-model m --save-model m --masks out --overwrite"
    run_detect(write_video(work_directory / "b.avi", FRAMES[30:]), *resume.split())
    expected = compute_masks(FRAMES, otd.BackgroundSubtractorOTD(90))[30:]
    assert np.array_equal(read_masks(work_directory / "out"), expected)


def test_several_sources_get_their_own_outputs_and_share_events(work_directory):
    write_video(work_directory / "late.avi", FRAMES[50:])
    run_detect("clip.avi", "late.avi", "--masks", "out/{name}", "--events", "events.csv")
    assert np.array_equal(read_masks(work_directory / "out/clip"), compute_masks(FRAMES))
    assert np.array_equal(read_masks(work_directory / "out/late"), compute_masks(FRAMES[50:]))
    rows = csv.DictReader((work_directory / "events.csv").read_text().splitlines())
    found = sorted((row["source"], row["first_frame"]) for row in rows)
    assert found == [("clip.avi", "21"), ("clip.avi", "81"), ("late.avi", "31")]


def test_source_names_stay_text_in_csv(work_directory):
    names = ["=1+1", "@SUM(1)", "+1", "007", "a,b;=1", "été 1"]
    for name in names:
        shutil.copy("clip.avi", name)
    run_detect(*names, "--events", "events.csv")
    rows = csv.DictReader((work_directory / "events.csv").read_text("utf-8").splitlines())
    assert {row["source"] for row in rows} == {*("./" + name for name in names[:4]), *names[4:]}


@pytest.mark.parametrize("kind", ["stills", "video"])
def test_sixteen_bit_grey_keeps_its_depth(work_directory, kind):
    frames = [frame[..., 1] + np.uint16(30000) for frame in FRAMES[:30]]
    write = write_images if kind == "stills" else write_video
    source = write(work_directory / "deep.mkv", frames)
    run_detect(source, "--masks", "out", "--background", "b.png", "--overlay", "o.mp4")
    subtractor = otd.BackgroundSubtractorOTD()
    assert np.array_equal(read_masks(work_directory / "out"), compute_masks(frames, subtractor))
    assert np.array_equal(read_image(work_directory / "b.png"), subtractor.getBackgroundImage())
    assert read_video("o.mp4")[0].std() > 20
    assert_rejected(run_otd("detect", source, "--background", "b.jpg"), "uint16 picture needs")


def test_overwriting_masks_removes_only_stale_masks(work_directory):
    write_image(work_directory / "out/mask000900.png", FRAMES[0])
    write_image(work_directory / "out/holiday.png", FRAMES[0])
    run_detect("small.avi", "--masks", "out", "--overwrite")
    assert sorted(os.listdir("out")) == ["holiday.png", *(f"mask00000{n}.png" for n in range(1, 6))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.mp4", "absent.mp4: no such file"),
        ("empty.mp4 --masks out/{name}", "empty.mp4: the file is empty"),
        ("text.mp4", "text.mp4: cannot be decoded"),
        ("nothing", "contains no images"),
        ("clip.avi --masks masks.mp4", "lossless"),
        ("clip.avi --overlay o.gif", "--overlay needs"),
        ("clip.avi --background b.doc", "picture needs"),
        ("clip.avi --events e.xls", ".csv or .json"),
        ("clip.avi --background empty.mp4/b.png", "cannot be written"),
        ("clip.avi --masks empty.mp4 --overwrite", "is not a directory"),
        ("clip.avi --save-model nothing --overwrite", "is not a file"),
        ("clip.avi --background roi.png", "already exists"),
        ("clip.avi --masks stills", "already holds masks"),
        ("clip.avi --load-model model.otd --save-model model.otd", "already exists"),
        ("clip.avi --overlay nothing/../clip.avi --overwrite", "is an input"),
        ("clip.avi small.avi --overlay small.{index}.avi --masks {name}.avi --overwrite", "input"),
        ("clip.avi --roi roi.png --background roi.png --overwrite", "is an input"),
        ("clip.avi --load-model model.otd --events model.otd --format csv --overwrite", "input"),
        ("stills --masks stills --overwrite", "is an input"),
        ("stills --background stills/b.png", "among a source's stills"),
        ("clip.avi --masks a.avi --overlay A.AVI", "both --masks and --overlay"),
        ("clip.avi --masks out --background out/mask000001.png", "conflicts with --masks"),
        ("clip.avi --save-model out --background out/b.png", "conflicts with --save-model"),
        ("clip.avi small.avi --save-model m", "several sources would write"),
        ("clip.avi ./clip.avi --masks {name}", "{index}"),
        ("small.avi --load-model model.otd --masks {name}", "small.avi is 80x60 colour"),
        ("clip.avi --load-model model.otd --rank 2", "has rank 3"),
        ("clip.avi --load-model text.mp4 --masks out", "text.mp4"),
        ("clip.avi --load-model absent.otd", "absent.otd"),
        ("clip.avi --roi black.png", "selects no pixel"),
        ("clip.avi --roi 500,500,9,9", "selects no pixel"),
        ("clip.avi --shadow-value 300 --masks out", "255"),
        ("clip.avi --gap nan", "--gap"),
        ("clip.avi --load-model model.otd --downscale 2", "has downscale 1"),
        ("clip.avi --start 5", "no frame from 0:00:05.000 on"),
        ("clip.avi --start 2 --end 1", "later than --start"),
        ("clip.avi --padding 61", "0 to 60"),
        ("clip.avi --clips a.mp4", "need a directory"),
        ("clip.avi --report r.pdf", "--report needs"),
        ("clip.avi small.avi --tracks t.csv", "several sources would write"),
        ("clip.avi --zone a=0,0", "three corners"),
        ("clip.avi --zone a=0,0,9,9,9", "NAME=X,Y"),
        ("clip.avi --zone a=200,0,300,0,300,90 --masks out", "outside the 160x120 frame"),
        ("clip.avi --line a=5,5,5,5", "two different ends"),
        ("clip.avi --line a=5,5,9,9 --line a=1,1,9,9", "several zones or lines"),
        ("small.avi --plate roi.png", "is 160x120 colour uint8, but the frames are 80x60"),
        ("clip.avi --plate roi.png --background roi.png --overwrite", "is an input"),
        ("- --two-pass", "only once"),
        ("clip.avi --model m --save-model n", "give it alone"),
        ("clip.avi --max-storage 1GB", "needs --clips or --snapshots"),
        ("clip.avi --clips c --max-storage 20", "such as 500MB"),
        ("clip.avi --on-event no-such-program", "no such program"),
        ("clip.avi --webhook file:///secret", "expected http:// or https://"),
        ("clip.avi --mqtt localhost", "expected mqtt://"),
        ("clip.avi --name ../up", "valid as a file name"),
        ("clip.avi small.avi --name door", "several sources have this name"),
        ("--gap 1", "give a SOURCE"),
    ],
)
def test_invalid_arguments_name_the_cause_and_write_nothing(work_directory, arguments, cause):
    before = read_tree(work_directory)
    assert_rejected(run_otd("detect", *arguments.split()), cause)
    assert read_tree(work_directory) == before


@requires_posix
@pytest.mark.parametrize("link", ["link", "symlink"])
def test_link_to_an_input_is_not_overwritten(work_directory, link):
    getattr(os, link)("clip.avi", "alias.avi")
    result = run_otd("detect", "clip.avi", "--overlay", "alias.avi", "--overwrite")
    assert_rejected(result, "is an input")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_truncated_video_keeps_partial_outputs(work_directory, suffix):
    truncated = write_video(work_directory / f"cut{suffix}", FRAMES)
    os.truncate(truncated, truncated.stat().st_size // 2)
    arguments = (
        f"{truncated.name} clip.avi --masks {{name}} --save-model {{name}}.otd --events e.json"
    )
    result = run_otd("detect", *arguments.split())
    frame_count = len(read_masks(work_directory / "cut"))
    assert (result.returncode, frame_count) == (1, pytest.approx(50, abs=3))
    assert f"otd: {truncated.name}: truncated after frame {frame_count} " in result.stderr
    assert len(read_masks(work_directory / "clip")) == 100
    assert not otd.BackgroundSubtractorOTD.load("cut.otd").empty()
    assert (21, 40) in get_spans(json.loads((work_directory / "e.json").read_text()))


def test_invalid_sources_are_reported_and_the_others_processed(work_directory):
    invalid_sources = {
        "absent.mp4": "no such file",
        "empty.mp4": "the file is empty",
        "nothing": "the directory",
    }
    invalid_sources["model.otd"] = "cannot be decoded"
    result = run_otd("detect", *invalid_sources, "clip.avi", "--format=json", "--masks=out/{index}")
    assert (result.returncode, os.listdir("out")) == (1, ["5"])
    assert get_spans(json.loads(result.stdout)) == [(21, 40), (81, 90)]
    assert all(f"otd: {name}: {cause}" in result.stderr for name, cause in invalid_sources.items())


OUTPUTS = {
    "--events": "e.csv",
    "--clips": "clips",
    "--report": "r.html",
    "--tracks": "t.csv",
    "--masks": "m.mkv",
    "--masks=": "masks",
    "--overlay": "o.mp4",
    "--background": "b.png",
    "--save-model": "m.otd",
}


@pytest.mark.slow
@requires_posix
@pytest.mark.parametrize("option", OUTPUTS)
def test_on_a_full_disk_the_earlier_output_is_kept(work_directory, option):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (160, 160))

    arguments = "clip.avi", f"{option.rstrip('=')}={OUTPUTS[option]}", "--overwrite"
    run_detect(*arguments)
    before = read_tree(work_directory)
    result = run_otd("detect", *arguments, preexec_fn=limit_file_size)
    assert result.returncode == 1
    assert re.match(f"otd: {Path(OUTPUTS[option]).stem}.*: File too large\n", result.stderr)
    assert "wrote" not in result.stderr
    after = read_tree(work_directory)
    assert {path: after[path] for path in after if ".partial" not in str(path)} == before


@requires_posix
@pytest.mark.skipif(not hasattr(cv2, "imencodeanimation"), reason="needs OpenCV 4.12")
def test_on_a_full_disk_the_earlier_animation_is_kept(tmp_path):
    import resource

    (path := tmp_path / "demo.webp").write_text("earlier")
    tiles = {"Frame": [np.zeros((*demo.TILE_SIZE[::-1], 3), np.uint8)] * demo.FRAMES}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (160, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            demo._write_animation(path, tiles)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_text() == "earlier"


def test_source_that_fails_replaces_nothing(work_directory):
    arguments = [f"{option}={path}" for option, path in OUTPUTS.items() if "=" not in option]
    run_detect("clip.avi", *arguments)
    before = read_tree(work_directory)
    assert_rejected(run_otd("detect", "text.mp4", *arguments, "--overwrite"), "cannot be decoded")
    assert read_tree(work_directory) == before


@requires_posix
def test_replaced_output_keeps_its_symlink_and_permissions(work_directory):
    (work_directory / "private.csv").touch(0o600)
    os.symlink("private.csv", "e.csv")
    run_detect("clip.avi", "--events", "e.csv", "--overwrite")
    assert len((work_directory / "private.csv").read_text().splitlines()) == 3
    assert (work_directory / "private.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "command"),
    [
        *(("cv2", command) for command in ("demo", "detect stills", "evaluate .")),
        ("cv2", "detect clip.avi --report r.html"),
        ("cv2", "detect clip.avi --masks out"),
        ("av", "detect clip.avi small.avi"),
        ("av", "detect stills --overlay o.mp4"),
        ("av", "detect stills --masks m.mkv"),
    ],
)
def test_missing_package_is_named(work_directory, module, command):
    (work_directory / f"{module}.py").write_text("raise ImportError('not installed')")
    package = {"cv2": "opencv-python-headless", "av": "av"}[module]
    assert_rejected(run_otd(*command.split()), f"pip install {package}\n")
    assert not {"r.html", "out", "o.mp4", "m.mkv"} & set(os.listdir())


@pytest.mark.parametrize(("module", "source"), [("cv2", "clip.avi"), ("av", "stills")])
def test_events_need_only_the_package_that_reads_the_source(work_directory, module, source):
    (work_directory / f"{module}.py").write_text("raise ImportError('not installed')")
    run_detect(source, "--tracks", "t.csv", "--events", "e.csv")


@pytest.mark.skipif(sys.platform != "linux", reason="reads a pseudo-terminal to its end")
def test_terminal_gets_a_progress_bar(work_directory):
    import fcntl
    import struct
    import termios

    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    run_otd("detect", "clip.avi", capture_output=False, stderr=terminal)
    assert b" frames" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
