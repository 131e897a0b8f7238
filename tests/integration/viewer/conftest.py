import pytest

from tests.support.media_files import render_crossing, write_video


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """60 frames of 160x120. In frames 21 to 40 a square moves right, from x=10 to 86, at y=70."""
    return write_video(tmp_path_factory.mktemp("viewer") / "street.mkv", render_crossing()[0])
