import json

import numpy as np
import pytest

import otd
from bench.common.sequence_sets import score_pixels
from otd.evaluation.datasets import Sequence, _read_boxes, find_sequences, read_boxed_frames
from otd.evaluation.scoring import MEASURES, ConfusionCounts
from otd.video import VideoError
from tests.support.commands import assert_rejected, run_otd
from tests.support.media_files import cv2, render_crossing, write_image, write_sequence, write_video

FRAMES, TRUTHS = render_crossing(30)


class AllForeground:
    def apply(self, frame):
        return np.full(frame.shape[:2], 255, np.uint8)


def test_labels_are_counted_as_cdnet_counts_them():
    truth = np.array([255, 255, 255, 0, 50, 0, 50, 0, 85, 170], np.uint8)
    mask = np.array([255, 127, 0, 255, 255, 0, 127, 0, 255, 255], np.uint8)
    assert ConfusionCounts.from_mask(mask, truth) == ConfusionCounts(1, 2, 2, 3)


def test_seven_measures():
    expected = (0.6, 88 / 90, 2 / 90, 0.4, 6, 0.75, 2 / 3)
    assert ConfusionCounts(6, 2, 4, 88).compute_measures() == pytest.approx(
        dict(zip(MEASURES, expected, strict=True))
    )
    assert ConfusionCounts(0, 0, 0, 9).f_measure == 0


def test_only_the_regions_of_time_and_space_are_scored(tmp_path):
    write_sequence(tmp_path, FRAMES, TRUTHS, first=26)
    region = np.zeros((120, 160), np.uint8)
    region[60:] = 255
    write_image(tmp_path / "ROI.bmp", region)
    write_image(tmp_path / "ROI.jpg", FRAMES[0])
    assert score_pixels(AllForeground(), Sequence(tmp_path)) == ConfusionCounts(
        5 * 576, 5 * (60 * 160 - 576), 0, 0
    )


def test_sparse_truth_and_mixed_case_names(tmp_path):
    write_video(tmp_path / "Input.AVI", FRAMES)
    write_image(tmp_path / "GroundTruth" / "GT25.PNG", cv2.merge([TRUTHS[24]] * 3))
    (tmp_path / "temporalroi.txt").write_bytes(b"\xef\xbb\xbf1\t30\r\n")
    pairs = list(Sequence(tmp_path))
    assert [truth is not None for _, truth in pairs] == [False] * 24 + [True]
    assert np.array_equal(pairs[-1][0], FRAMES[24])
    assert np.array_equal(pairs[-1][1], TRUTHS[24])


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda directory: (directory / "temporalROI.txt").unlink(), "temporalROI.txt is missing"),
        (lambda directory: (directory / "temporalROI.txt").write_text("1"), "two numbers"),
        (
            lambda directory: (directory / "temporalROI.txt").write_text("7 9"),
            "no truth for frames",
        ),
        (lambda directory: (directory / "input/in000002.bmp").unlink(), "2 frames, but truth for"),
        (
            lambda directory: write_image(directory / "groundtruth/gt000002.png", TRUTHS[0, :9]),
            "size",
        ),
    ],
)
def test_invalid_sequence_is_named_in_error(tmp_path, damage, cause):
    damage(write_sequence(tmp_path, FRAMES[:3], TRUTHS[:3]))
    with pytest.raises(VideoError, match=cause):
        list(Sequence(tmp_path))


def test_evaluate_averages_by_category_as_cdnet_does(tmp_path):
    firsts = {"baseline/a": 2, "baseline/b": 25, "thermal/c": 10}
    for name, first in firsts.items():
        write_sequence(tmp_path / "dataset" / name, FRAMES, TRUTHS, first)
        (tmp_path / "results" / name).mkdir(parents=True)
    result = run_otd("evaluate", tmp_path, "--compare", "mog2", "--format", "json", "--rank", 2)
    rows = {(r["method"], r["category"], r["sequence"]): r for r in json.loads(result.stdout)}
    assert len(rows) == 2 * (3 + 2 + 1)
    factories = {
        "otd": lambda: otd.BackgroundSubtractorOTD(rank=2),
        "MOG2": cv2.createBackgroundSubtractorMOG2,
    }
    for method, create in factories.items():
        a, b, c = (
            score_pixels(create(), sequence).f_measure for sequence in find_sequences(tmp_path)
        )
        assert rows[method, "baseline", "b"]["F-measure"] == b
        assert rows[method, "baseline", None]["F-measure"] == pytest.approx((a + b) / 2)
        assert rows[method, None, None]["F-measure"] == pytest.approx(((a + b) / 2 + c) / 2)


def test_evaluate_prints_a_table_for_one_sequence(tmp_path):
    directory = write_sequence(tmp_path / "street", FRAMES, TRUTHS)
    header, _, row = run_otd("evaluate", ".", cwd=directory).stdout.replace("|", " ").splitlines()
    cells = dict(zip(header.split(), row.split()[-13:], strict=True))
    assert (cells["Sequence"], cells["Method"]) == ("street", "otd")
    assert float(cells["F-measure"]) > 0.9


def test_evaluate_rejects_directory_without_sequences(tmp_path):
    assert_rejected(run_otd("evaluate", tmp_path), "holds no sequence")
    assert_rejected(run_otd("evaluate", tmp_path / "absent"), "absent")


def test_grey_images_are_scored_as_opencv_reads_them(tmp_path):
    write_sequence(tmp_path, [frame[..., 1] for frame in FRAMES[:2]], TRUTHS[:2])
    frame, _ = next(iter(Sequence(tmp_path)))
    assert np.array_equal(frame, cv2.imread(str(tmp_path / "input/in000001.bmp")))


def run_evaluate(*arguments):
    result = run_otd("evaluate", *arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_evaluate_counts_false_objects(tmp_path):
    truths = TRUTHS.copy()
    truths[[22, 24, 25, 26]] = 0  # so the square is a false object there
    (row,) = run_evaluate(write_sequence(tmp_path, FRAMES, truths, first=11))
    assert (row["False-frames"], row["Found"], row["Longest-false"]) == (4 / 20, 1, 3)


def test_evaluate_scores_boxes(tmp_path):
    pytest.importorskip("scipy")
    video, labels = write_video(tmp_path / "street.avi", FRAMES), tmp_path / "street.txt"
    # The labels give the square another id for its last two frames of ten.
    lines = [f"{21 + t}, {1 + t // 8}, {10 + 4 * t}, 70, 24, 24.0, 1, -1" for t in range(10)]
    labels.write_text("\r\n".join([*lines, "", ""]), "utf-8-sig")
    otd_row, peer_row = run_evaluate(video, "--boxes", labels, "--compare", "mog2+MEDIAN+closing")
    assert (otd_row["F1"], otd_row["IDF1"]) == (1, 0.8)
    assert peer_row["method"] == "MOG2+median+closing"


@pytest.mark.parametrize(
    "line",
    [
        "2\t7\t1.5\t2\t9\t8",
        "2;7;1.5;2;9;8;1;-1",
        "2; 7; 1,5; 2; 9; 8",
        '"2";"7";"1,5";"2";"9";"8"',
        " 2  7 1.5 2 9 8 ",
        "2,\t7,\t1.5,\t2,\t9,\t8",
        '2,7,1.5,2,9,8,"a;b"',
    ],
)
def test_box_labels_may_use_any_common_separator(tmp_path, line):
    (tmp_path / "labels.txt").write_text(f"\n{line}\n;;;\n")
    assert _read_boxes(tmp_path / "labels.txt") == {2: {7: [1.5, 2, 9, 8]}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no boxes"),
        ("1,1,0,0,9,9\nframe,id", ":2: expected frame, id"),
        ("0,1,0,0,9,9", "a frame from 1"),
        ("1,nan,0,0,9,9", "a frame from 1"),
        ("1,1,0,0,9,9\n1,1,5,5,9,9", "twice"),
        ("4,1,0,0,9,9", "3 frames, but boxes for frame 4"),
    ],
)
def test_invalid_boxes_are_named_in_error(tmp_path, text, cause):
    (tmp_path / "labels.txt").write_text(text)
    with pytest.raises(VideoError, match=cause):
        list(
            read_boxed_frames(write_video(tmp_path / "a.avi", FRAMES[:3]), tmp_path / "labels.txt")
        )


def test_evaluate_scores_thermal_clips(tmp_path):
    rng = np.random.default_rng(0)
    frames = rng.normal(3000, 4, (41, 120, 160)) + np.linspace(0, 400, 160)
    for time in range(31, 41):
        frames[time, 50:62, 3 * time : 3 * time + 12] += 200
    np.savez(tmp_path / "fox.npz", frames=frames.astype(np.uint16))
    (tmp_path / "._fox.npz").write_text("stray")
    (row,) = run_evaluate(tmp_path, "--thermal")
    assert (row["sequence"], row["Warm"], row["Found"]) == ("fox", 0.25, 1)
    assert 0.25 <= row["Flagged"] < 0.4
    assert_rejected(run_otd("evaluate", tmp_path / "._fox.npz", "--thermal"), "not an .npz")
