"""Real video and cut-outs for composing scenes, and the folds that score unseen video."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from otd.evaluation.datasets import Sequence, find_sequences
from otd.video import Image, read_bgr_frames

LABELLED_GROUPS = ("cdnet", "lighting", "sbi", "hard", "moving")
# The nuisance measure pastes this cut-out, so no training sees it.
RESERVED_CUTOUT = "007"

# The clips of fold 0; the others are fold 1. Each is scored by weights that leave its fold out.
FOLD_0 = {
    "cdnet": ("canoe", "highway", "office"),
    "lighting": ("LightSwitch", "illumination"),
    "sbi": ("Board", "CAVIAR1", "HighwayI"),
    "hard": ("ForegroundAperture", "Snellen", "birds", "fog", "skiing", "tunnelExit"),
    "moving": ("bear02", "chopper", "hockey", "people1", "tennis"),
    "nuisance": ("fire", "fountain", "mountain_stream", "ocean"),
}


def get_fold(name: str) -> int:
    """The fold of a clip named as in `cdnet/canoe`."""
    group, clip = name.split("/")
    return int(clip not in FOLD_0[group])


@dataclass(frozen=True)
class Clip:
    """BGR `frames`, and the truth of those whose indices are `labelled`, in CDnet's labels."""

    name: str
    frames: Image
    truths: Image
    labelled: dict[int, int]  # frame index -> index in `truths`


@dataclass(frozen=True)
class Dataset:
    """Empty by default, which leaves only generated scenes."""

    labelled: list[Clip] = field(default_factory=list)
    nuisance: list[Clip] = field(default_factory=list)
    people: list[Image] = field(default_factory=list)  # BGRA
    animations: list[list[Image]] = field(default_factory=list)  # BGRA frames of one object


def load_clip(name: str, source: Sequence | Path, cache_directory: Path) -> Clip:
    """Decodes `source` once. The arrays are mapped from the cache, so processes share them."""
    stem = name.replace("/", "-")
    paths = [cache_directory / f"{stem}-{part}.npy" for part in ("frames", "truths", "indices")]
    if not paths[-1].exists():
        pairs: list[tuple[Image, Image | None]]
        if isinstance(source, Path):
            pairs = [(frame, None) for frame in read_bgr_frames(str(source))]
        else:
            pairs = list(source)
        truths = {index: truth for index, (_, truth) in enumerate(pairs) if truth is not None}
        arrays: tuple[list[Any], ...]
        arrays = [frame for frame, _ in pairs], list(truths.values()), list(truths)
        cache_directory.mkdir(parents=True, exist_ok=True)
        for path, array in zip(paths, arrays, strict=True):
            np.save(path, array)
    frames, truth_array, indices = (np.asarray(np.load(path, mmap_mode="r")) for path in paths)
    return Clip(name, frames, truth_array, {int(index): n for n, index in enumerate(indices)})


def read_bgra(path: Path) -> Image:
    return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))


def read_cutouts(directory: Path) -> list[Image]:
    """BGRA images, cropped to the union of their opaque pixels once their centroids coincide."""
    images = [read_bgra(path) for path in sorted(directory.iterdir())]
    centred = []
    for image in images:
        height, width = image.shape[:2]
        y, x = np.argwhere(image[..., 3] > 0).mean(axis=0) if image[..., 3].any() else (0, 0)
        shift = np.array([[1, 0, round(width - x)], [0, 1, round(height - y)]], float)
        centred.append(cv2.warpAffine(image, shift, (2 * width, 2 * height)))
    x, y, width, height = cv2.boundingRect(np.max([image[..., 3] for image in centred], axis=0))
    return [image[y : y + height, x : x + width].copy() for image in centred]


def load_dataset(data: Path, cache_directory: Path, excluded_fold: int | None = None) -> Dataset:
    sequences = {
        f"{group}/{sequence.name}": sequence
        for group in LABELLED_GROUPS
        for sequence in find_sequences(data / group)
    }
    videos = {f"nuisance/{path.stem}": path for path in sorted(data.glob("nuisance/*.mp4"))}
    labelled, nuisance = (
        [
            load_clip(name, source, cache_directory)
            for name, source in sources.items()
            if get_fold(name) != excluded_fold
        ]
        for sources in (sequences, videos)
    )
    people = [
        read_bgra(path)
        for path in sorted(data.glob("cutouts/people/*"))
        if path.stem != RESERVED_CUTOUT
    ]
    directories = [path for path in sorted(data.glob("cutouts/*")) if path.name != "people"]
    return Dataset(labelled, nuisance, people, list(map(read_cutouts, directories)))
