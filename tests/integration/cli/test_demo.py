import re

import pytest

import otd
from tests.support.commands import assert_rejected, run_otd
from tests.support.media_files import cv2, read_image


def test_version_names_the_instruction_set_and_blas():
    line = run_otd("--version").stdout
    assert all(
        part in line for part in (otd.__version__, otd.instruction_sets()[0], otd.blas_name())
    )


@pytest.mark.slow
def test_demo_beats_mog2_and_keeps_an_existing_image(tmp_path):
    (tmp_path / "otd-demo.png").write_text("earlier")
    result = run_otd("demo", cwd=tmp_path)
    scores = dict(re.findall(r"\| (otd|MOG2) +\| +([\d.]+)", result.stdout))
    assert float(scores["otd"]) > 90 > float(scores["MOG2"])
    panning = dict(re.findall(r"\| (otd|MOG2) +\| +[\d.]+ \| +([\d.]+)", result.stdout))
    assert float(panning["otd"]) > 90 > float(panning["MOG2"])
    assert read_image(tmp_path / "otd-demo-2.png").std() > 50
    assert_rejected(run_otd("demo", "--output", "otd-demo.png", cwd=tmp_path), "already exists")
    assert (tmp_path / "otd-demo.png").read_text() == "earlier"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(cv2, "imencodeanimation"), reason="needs OpenCV 4.12")
def test_animation_is_short_and_small(tmp_path):
    assert_rejected(run_otd("demo", "--animation", "demo.gif", cwd=tmp_path), ".webp")
    assert not list(tmp_path.iterdir())
    assert run_otd("demo", "--animation", "demo.webp", cwd=tmp_path).returncode == 0
    _, animation = cv2.imreadanimation(str(tmp_path / "demo.webp"))
    assert 5000 < sum(animation.durations) < 15000
    assert cv2.absdiff(animation.frames[0], animation.frames[-1]).mean() > 10
    assert (tmp_path / "demo.webp").stat().st_size < 2**20
