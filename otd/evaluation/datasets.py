"""Labelled video on disk: CDnet's layout (changedetection.net), MOT's boxes, thermal clips."""

from __future__ import annotations

import csv
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from otd.evaluation.boxes import Boxes
from otd.evaluation.scoring import BACKGROUND, FOREGROUND, OUTSIDE, LabelledFrame, Labels
from otd.video import Image, VideoError, read_bgr_frames
from otd.video.images import list_images, read_image
from otd.video.ordering import get_natural_sort_key

WARM_THRESHOLD = 50  # counts by which an animal is warmer than the same pixel's lower decile


class Sequence:
    """A directory with input/ or a video named input, groundtruth/ and temporalROI.txt.

    Iterating gives each frame up to the last scored one, with its truth or None. Pixels outside
    ROI.bmp, if there is one, are not scored. Grey of 8 bits comes as BGR, as from cv2.imread, on
    which published scores rest.
    """

    def __init__(self, directory: str | Path) -> None:
        self.directory = Path(os.path.abspath(directory))
        self.name, self.category = self.directory.name, self.directory.parent.name
        self._input = self._require_entry("input", "input.*")
        self._roi = _find_entry(self.directory, "roi.bmp")
        self.first, self.last = _read_range(self._require_entry("temporalROI.txt"))
        self._truths = {
            number: path
            for path in list_images(self._require_entry("groundtruth"))
            if max(self.first, 1) <= (number := _parse_frame_number(path)) <= self.last
        }
        if not self._truths:
            raise VideoError(f"{self.directory}: no truth for frames {self.first} to {self.last}")
        self.length = max(self._truths)

    def __iter__(self) -> Iterator[LabelledFrame]:
        roi = None if self._roi is None else read_image(self._roi, grey=True)
        number = 0
        for number, frame in enumerate(
            islice(read_bgr_frames(str(self._input)), self.length), start=1
        ):
            if frame.ndim == 2 and frame.dtype == np.uint8:
                frame = np.dstack([frame] * 3)
            yield frame, self._read_truth(number, frame.shape[:2], roi)
        if number < self.length:
            raise VideoError(f"{self._input}: {number} frames, but truth for frame {self.length}")

    def _read_truth(self, number: int, shape: tuple[int, ...], roi: Labels | None) -> Labels | None:
        if number not in self._truths:
            return None
        truth = read_image(self._truths[number], grey=True)
        if truth.shape != shape:
            raise VideoError(f"{self._truths[number]}: not the size of its frame")
        # CDnet's truth marks the outside too, so an ROI image of another size is ignored.
        if roi is not None and roi.shape == shape:
            truth[roi == 0] = OUTSIDE
        return truth

    def _require_entry(self, *patterns: str) -> Path:
        for pattern in patterns:
            if path := _find_entry(self.directory, pattern):
                return path
        raise VideoError(f"{self.directory}: {patterns[0]} is missing")


def find_sequences(directory: str | Path) -> list[Sequence]:
    """The sequence in `directory`, or all those below it."""
    directory = Path(directory)
    if _find_entry(directory, "groundtruth"):
        return [Sequence(directory)]
    children = sorted(filter(Path.is_dir, directory.iterdir()), key=get_natural_sort_key)
    visible = (child for child in children if not child.name.startswith((".", "__MACOSX")))
    return [sequence for child in visible for sequence in find_sequences(child)]


def read_boxed_frames(video: str | Path, labels: str | Path) -> Iterator[tuple[Image, Boxes]]:
    """Each frame with its boxes, from lines of MOT's format: frame, id, x, y, width, height."""
    boxes, number = _read_boxes(Path(labels)), 0
    for number, frame in enumerate(read_bgr_frames(str(video)), start=1):
        yield frame, Boxes.from_pairs(boxes.get(number, {}).items())
    if number < max(boxes):
        raise VideoError(f"{video}: {number} frames, but boxes for frame {max(boxes)}")


def read_thermal_frames(path: str | Path) -> list[LabelledFrame]:
    """The array `frames` of an .npz file, each but the first with its warm pixels as truth."""
    try:
        with np.load(path) as arrays:
            frames = arrays["frames"]
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
        raise VideoError(f"{path}: not an .npz file with an array named frames") from None
    if frames.ndim != 3 or len(frames) < 2:
        raise VideoError(f"{path}: expected two or more grey frames, not shape {frames.shape}")
    level = frames - np.median(frames, axis=(1, 2), keepdims=True)
    warm = level - np.quantile(level, 0.1, axis=0) > WARM_THRESHOLD
    truths = np.where(warm, FOREGROUND, BACKGROUND).astype(np.uint8)
    return [(frames[0], None), *zip(frames[1:], truths[1:], strict=True)]


def _read_boxes(path: Path) -> dict[int, dict[int, list[float]]]:
    boxes: dict[int, dict[int, list[float]]] = defaultdict(dict)
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for line, fields in enumerate(map(_split_fields, lines), start=1):
        if not "".join(fields).strip():
            continue
        try:
            frame, object_id, x, y, width, height = values = [float(field) for field in fields[:6]]
        except ValueError:
            expected = "frame, id, x, y, width, height as numbers"
            raise VideoError(f"{path}:{line}: expected {expected}, not {fields[:6]}") from None
        if not all(map(math.isfinite, values)) or frame < 1 or min(width, height) <= 0:
            raise VideoError(
                f"{path}:{line}: expected a frame from 1 and a positive width and height"
            )
        if int(object_id) in boxes[int(frame)]:
            raise VideoError(f"{path}:{line}: id {object_id:g} occurs twice in frame {frame:g}")
        boxes[int(frame)][int(object_id)] = [x, y, width, height]
    if not boxes:
        raise VideoError(f"{path}: holds no boxes")
    return boxes


def _split_fields(line: str) -> list[str]:
    """Split at the separator that follows the frame number. Any other comma is a decimal mark."""
    separator = re.search(r"[,;\t]| (?! *[,;\t])", line := line.strip())
    delimiter = separator[0] if separator else ","
    fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [field.replace(",", ".") for field in fields]


def _find_entry(directory: Path, pattern: str) -> Path | None:
    """The entry whose name matches in any letter case."""
    entries = sorted(directory.iterdir())
    return next((path for path in entries if Path(path.name.lower()).match(pattern.lower())), None)


def _parse_frame_number(path: Path) -> int:
    """The last number in the file's name, or 0 if there is none."""
    numbers = re.findall(r"\d+", path.stem)
    return int(numbers[-1]) if numbers else 0


def _read_range(path: Path) -> tuple[int, int]:
    try:
        first, last = map(int, path.read_text(encoding="utf-8-sig").split())
    except ValueError:
        raise VideoError(f"{path}: expected two numbers, the first and last scored frame") from None
    return first, last
