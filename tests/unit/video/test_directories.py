"""Directories of videos, and files with several video streams."""

import numpy as np
import pytest

from otd.video import SourceWarning, VideoError, expand_address, find_source
from tests.support.media_files import write_image
from tests.support.sources import create_ramp, get_levels, read_source, write_streams

RAMP = create_ramp(30)


def write_segments(directory, names, creation_times=(None,) * 3):
    for index, (name, time) in enumerate(zip(names, creation_times, strict=True)):
        metadata = time and {"creation_time": f"2024-05-01T{time}Z"}
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_streams(directory / name, RAMP[10 * index : 10 * index + 10], metadata=metadata)


@pytest.mark.parametrize("thumbnail", [None, "{}.jpg", "{}.mp4.JPG", "{}_thumb.png"])
def test_consecutive_videos_are_one_recording(tmp_path, thumbnail):
    write_segments(tmp_path, names := ["Été 8.mp4", "été 9.MP4", "été 10.mp4"])
    for name in names if thumbnail else ():
        write_image(tmp_path / thumbnail.format(name[:-4]), RAMP[0])
    for name in ("._été 9.mp4", "Thumbs.db", "été 9.THM"):
        (tmp_path / name).write_text("unrelated")
    frames, warnings = read_source(tmp_path)
    assert ([frame.number for frame in frames], warnings) == (list(range(1, 31)), [])
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(30) / 25)
    assert get_levels(frames) == pytest.approx(range(20, 50), abs=3)
    assert [frame.segment.path.name for frame in frames[::10]] == names
    assert not any(frame.resets_model for frame in frames)


def test_gap_between_creation_times_starts_a_new_recording(tmp_path):
    write_segments(tmp_path, ["1.mp4", "2.mp4", "3.mp4"], ["10:00:00", "10:00:01", "11:00:01"])
    frames, warnings = read_source(tmp_path)
    assert [frame.seconds for frame in frames[::10]] == pytest.approx([0, 0.4, 3600.4])
    assert [frame.number for frame in frames if frame.resets_model] == [21]
    assert warnings == [
        SourceWarning("3.mp4 starts a new recording at 1:00:00.400", interrupted=True)
    ]


def test_change_of_view_resets_the_model_and_change_of_codec_does_not(tmp_path):
    write_streams(tmp_path / "1.mp4", RAMP[:10])
    write_streams(tmp_path / "2.avi", RAMP[10:20], codec="mpeg4")
    write_streams(tmp_path / "3.avi", create_ramp(10, 150), codec="mpeg4")
    frames, warnings = read_source(tmp_path)
    assert [frame.number for frame in frames if frame.resets_model] == [21]
    assert [warning.text[:5] for warning in warnings if warning.interrupted] == ["2.avi", "3.avi"]


@pytest.mark.parametrize("options", [{"start": 0.6}, {"start": 1.2, "fps": 12.5}])
def test_time_range_spans_the_videos(tmp_path, options):
    write_segments(tmp_path, ["1.mp4", "2.mp4", "3.mp4"])
    frames, warnings = read_source(tmp_path, **options)
    assert ([frame.number for frame in frames], warnings) == (list(range(16, 31)), [])


def test_unreadable_video_is_reported_and_skipped(tmp_path):
    write_segments(tmp_path, ["1.mp4", "3.mp4", "5.mp4"])
    (tmp_path / "0.mp4").write_bytes(b"")
    (tmp_path / "4.mp4").write_text("not a video")
    frames, warnings = read_source(tmp_path)
    assert len(frames) == 30
    assert [(warning.text[:16], warning.lost) for warning in warnings] == [
        ("0.mp4: the file ", True),
        ("4.mp4: cannot be", True),
    ]


def test_card_is_read_through_dcim(tmp_path):
    names = ["DCIM/100MEDIA/V0998.MP4", "DCIM/100MEDIA/V0999.MP4", "DCIM/101MEDIA/V0001.MP4"]
    write_segments(tmp_path, names)
    frames, warnings = read_source(tmp_path)
    assert (get_levels(frames), warnings) == (pytest.approx(range(20, 50), abs=3), [])


def test_mixed_directory_names_what_it_skips(tmp_path):
    write_streams(tmp_path / "overlay.mp4", RAMP)
    for index in range(3):
        write_image(tmp_path / f"{index}.png", RAMP[index])
    frames, warnings = read_source(tmp_path)
    assert len(frames) == 3
    assert warnings == [SourceWarning(f"skipping its videos (1); read them as {tmp_path}#videos")]
    assert len(read_source(f"{tmp_path}#videos")[0]) == 30
    (tmp_path / "4.HEIC").write_bytes(b"")
    assert read_source(f"{tmp_path}#images")[1] == [
        SourceWarning("skipping images in unsupported formats (1): .heic")
    ]


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts", ""])
def test_each_video_stream_has_an_address(tmp_path, name):
    write_streams(tmp_path / (name or "a.mp4"), RAMP, create_ramp(30, 150))
    addresses = expand_address(path := str(tmp_path / name))
    assert addresses == [f"{path}#1", f"{path}#2"]
    for address, level in zip(addresses, (20, 150), strict=True):
        frames, warnings = read_source(address)
        assert (get_levels(frames), warnings) == (
            pytest.approx(range(level, level + 30), abs=3),
            [],
        )
        assert (find_source(address).name, expand_address(address)) == (address, [address])
    (warning,) = read_source(path)[1]
    assert warning.text.endswith("contains 2 video streams, of which only one is read")


def test_selector_is_validated_and_an_existing_name_wins(tmp_path):
    path = write_streams(tmp_path / "a.mkv", RAMP)
    assert expand_address(str(path)) == [str(path)]
    with pytest.raises(VideoError, match="has no video stream 2, only 1"):
        read_source(f"{path}#2")
    with pytest.raises(VideoError, match="#images does not apply"):
        read_source(f"{path}#images")
    (tmp_path / "a.mkv#2").write_bytes(path.read_bytes())
    assert len(read_source(f"{path}#2")[0]) == 30
