"""Runs the examples of README.md and docs/.

A page's `python` blocks run in order as one program, and the lines of its `sh` blocks that start
with `otd` run one by one. A block that follows the line `<!-- not run -->` is left out.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.commands import run_otd
from tests.support.media_files import (
    render_crossing,
    write_image,
    write_images,
    write_sequence,
    write_video,
)

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^(<!-- not run -->\n+)?```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PRELUDE = """\
import cv2, numpy as np, otd
frames = [cv2.imread(f"frames/{number}.png") for number in range(1, 61)]
frame = frames[-1]
"""


def get_blocks(page, language):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [code for skipped, kind, code in found if kind == language and not skipped]


def get_commands(page):
    lines = "".join(get_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("otd ")]


def parametrize_pages(condition):
    pages = list(filter(condition, PAGES))
    ids = [page.relative_to(ROOT).as_posix() for page in pages]
    return pytest.mark.parametrize("page", pages, ids=ids)


def get_prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def get_links(page):
    """Returns the resolved path and the anchor, which may be empty, of each relative link."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", get_prose(page))
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, anchor in links]


def get_anchors(page):
    headings = re.findall(r"^#+ (.*)", get_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory = tmp_path_factory.mktemp("samples")
    frames, truths = render_crossing(60, (320, 240))
    video = write_video(directory / "video.mp4", frames, "mp4v")
    write_images(directory / "frames", frames)
    write_image(directory / "empty.png", frames[0])
    write_image(directory / "roi.png", np.pad(np.full((200, 280), 255, np.uint8), 20))
    write_sequence(directory / "dataset/baseline/street", frames, truths)
    for camera in ("door", "yard"):
        (directory / "cameras" / camera).mkdir(parents=True)
        for name in ("0800.mp4", "0900.mp4"):
            shutil.copy(video, directory / "cameras" / camera / name)
    return directory


@pytest.fixture
def work_directory(samples, tmp_path):
    return shutil.copytree(samples, tmp_path, dirs_exist_ok=True)


def run_python(page, directory):
    (directory / "example.py").write_text(
        "\n".join([PRELUDE, *get_blocks(page, "python")]), "utf-8"
    )
    command = [sys.executable, "example.py"]
    result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
@parametrize_pages(lambda page: get_blocks(page, "python") and page.name != "many-cameras.md")
def test_python_examples_run(page, work_directory):
    run_python(page, work_directory)


@pytest.mark.slow
@parametrize_pages(get_commands)
def test_commands_run(page, work_directory):
    for arguments in get_commands(page):
        result = run_otd(*arguments, cwd=work_directory)
        assert result.returncode == 0, (arguments, result.stderr)


@parametrize_pages(bool)
def test_links_resolve(page):
    for path, anchor in get_links(page):
        assert path.exists()
        assert not anchor or anchor in get_anchors(path), path


def test_index_lists_every_page():
    listed_paths = {path for path, _ in get_links(ROOT / "docs/README.md")}
    assert {page.resolve() for page in ROOT.glob("docs/*/*.md")} <= listed_paths


@pytest.mark.slow
def test_dask_example_keeps_a_model_for_each_camera(work_directory):
    pytest.importorskip("distributed")
    page = ROOT / "docs/guide/many-cameras.md"
    later = (work_directory / "cameras/door/0900.mp4").rename(work_directory / "later.mp4")
    printed = run_python(page, work_directory)
    assert len(printed.splitlines()) == 3
    assert printed.count(": 20 frames with motion") == 3

    # Resumed on another day, the door's model catches up with the yard's.
    shutil.rmtree(work_directory / "cameras/yard")
    later.replace(work_directory / "cameras/door/0800.mp4")
    run_python(page, work_directory)
    models = work_directory / "models"
    assert (models / "door.otd").read_bytes() == (models / "yard.otd").read_bytes()
