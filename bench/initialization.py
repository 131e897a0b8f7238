"""The effect of `train` on masks and on the background image, and its time and memory."""

from __future__ import annotations

import time
import tracemalloc
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from bench.common.frame_formats import FORMATS, get_format_options, to_grey
from bench.common.sequence_sets import score_pixels
from bench.common.tables import Rows, create_parser, print_machine, print_table
from bench.common.timing import create_subtractor
from otd.evaluation.datasets import find_sequences
from otd.evaluation.scenes import Camera
from otd.evaluation.scoring import BACKGROUND, LabelledFrame, process_frames
from otd.video import Image

CATEGORIES = ("sbi", "hard", "lighting", "cdnet", "moving")
RECORDINGS = (((320, 240), "BGR"), ((1920, 1080), "I420"), ((3840, 2160), "BGR"))
FRAME_COUNTS = (300, 3000)


def create_trained_subtractor(frames: list[LabelledFrame]) -> Any:
    subtractor = create_subtractor()
    subtractor.train(frame for frame, _ in frames)
    return subtractor


def format_with_mean(label: str, scores: dict[str, list[float]], digits: int) -> Rows:
    for name, row in (scores | {label: np.mean(list(scores.values()), axis=0)}).items():
        yield [name, *(f"{score:.{digits}f}" for score in row)]


def generate_mask_rows(data: Path, categories: list[str]) -> Rows:
    yield ["Sequence", "F-measure without train, %", "F-measure after train, %"]
    for category in categories:
        scores = {}
        for sequence in find_sequences(data / category):
            frames = list(sequence)
            counts = (
                score_pixels(create_subtractor(), frames),
                score_pixels(create_trained_subtractor(frames), frames),
            )
            scores[f"{category}/{sequence.name}"] = [100 * count.f_measure for count in counts]
        yield from format_with_mean(f"**Mean of {category}**", scores, 1)


def compute_background_errors(
    images: tuple[Image, ...], frames: list[LabelledFrame]
) -> list[float]:
    """Mean grey errors against each pixel's lower median where it is labelled background."""
    labelled = [
        (to_grey(frame), truth == BACKGROUND) for frame, truth in frames if truth is not None
    ]
    counts = sum(is_background.astype(int) for _, is_background in labelled)
    levels = np.sort(
        [np.where(is_background, level, 255) for level, is_background in labelled], axis=0
    )
    truth = np.take_along_axis(levels, (counts[None] - 1) // 2, 0)[0].astype(int)
    return [float(np.abs(to_grey(image) - truth)[counts > 0].mean()) for image in images]


def generate_background_rows(data: Path) -> Rows:
    yield ["Background error, grey levels", "Temporal median", "MOG2", "otd", "otd after train"]
    errors = {}
    for sequence in find_sequences(data / "sbi"):
        frames, subtractors = list(sequence), [create_subtractor("MOG2"), create_subtractor()]
        process_frames(frames, *((subtractor, []) for subtractor in subtractors))
        median = np.median([frame for frame, _ in frames], axis=0).astype(np.uint8)
        subtractors.append(create_trained_subtractor(frames))
        images = median, *(subtractor.getBackgroundImage() for subtractor in subtractors)
        errors[sequence.name] = compute_background_errors(images, frames)
    yield from format_with_mean("**Mean**", errors, 2)


def generate_cost_rows() -> Rows:
    yield [
        "Frame format",
        "Frame count",
        "CPU time of train, s",
        "Peak memory without the model, MB",
    ]
    for size, frame_format in RECORDINGS:
        loop = [FORMATS[frame_format](frame) for frame in Camera(size).render_frames(1, 6)]
        for frame_count in FRAME_COUNTS:
            frames = loop * (frame_count // len(loop))
            start = time.process_time()
            create_subtractor(**get_format_options(frame_format)).train(frames)
            seconds = time.process_time() - start
            tracemalloc.start()
            create_subtractor(**get_format_options(frame_format)).train(frames)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield [
                f"{size[0]}x{size[1]} {frame_format}",
                str(frame_count),
                f"{seconds:.1f}",
                f"{peak / 1e6:.0f}",
            ]


def main() -> None:
    parser = create_parser(__doc__, ["masks", "background", "cost"])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument(
        "--only", nargs="+", choices=CATEGORIES, default=CATEGORIES, help="these masks"
    )
    options = parser.parse_args()
    tables = {
        "masks": ("F-measure in percent", generate_mask_rows(options.data, options.only)),
        "background": (
            "Error of the background, in grey levels",
            generate_background_rows(options.data),
        ),
        "cost": ("Time and memory of train", generate_cost_rows()),
    }
    cv2.setNumThreads(1)
    print_machine()
    for part in options.parts or tables:
        print_table(*tables[part])


if __name__ == "__main__":
    main()
