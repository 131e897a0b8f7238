"""Run otd and MOG2 on a generated street, and draw their masks side by side."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import otd
from otd._atomic import write_atomically
from otd.cli import console
from otd.cli.options import parse_local_path
from otd.evaluation.peers import create_peer
from otd.evaluation.scenes.street import (
    CAPTIONS,
    FRAMES,
    KEY_FRAMES,
    PAN,
    SIZE,
    render_street_frames,
)
from otd.evaluation.scoring import LabelledFrame, Labels, PixelMetrics, Subtractor, process_frames
from otd.sinks import checks
from otd.sinks.checks import OutputPath
from otd.sinks.files import create_directory
from otd.video import Image, VideoError, import_cv2
from otd.video.errors import wrap_errors
from otd.video.images import check_image_format, write_image

TILE_SIZE = (320, 180)
GUTTER, HEADING_HEIGHT, LABEL_WIDTH = 4, 34, 76
BACKGROUND_COLOUR, TEXT_COLOUR = (255, 255, 255), (30, 30, 30)
ANIMATION_FRAMES = range(min(CAPTIONS), FRAMES, 6)
FRAME_DURATION_MS = 140
WEBP_QUALITY = 70  # Much lower, and WebP keeps stale blocks while the light changes.


class RecordedSubtractor(PixelMetrics):
    """A subtractor with its scores, its time, and small copies of its masks."""

    def __init__(self, subtractor: Subtractor) -> None:
        super().__init__()
        self._subtractor = subtractor
        self.seconds = 0.0
        self.tiles: list[Image] = []

    def apply(self, image: Image) -> Any:
        start_time = time.perf_counter()
        mask = self._subtractor.apply(image)
        self.seconds += time.perf_counter() - start_time
        return mask

    def add(self, subtractor: Any, mask: Labels, truth: Labels) -> None:
        super().add(subtractor, mask, truth)
        self.tiles.append(_create_tile(mask))

    def format_scores(self) -> list[str]:
        parts = self.frames[1:PAN], self.frames[PAN:]  # MOG2's first mask is not meant for use
        scores = (f"{100 * PixelMetrics(part).total.f_measure:.1f}" for part in parts)
        return [*scores, f"{1000 * self.seconds / FRAMES:.2f}"]


def add_arguments(parser: ArgumentParser) -> None:
    help_text = "the image to write (otd-demo.png, numbered if that exists)"
    parser.add_argument("--output", type=parse_local_path, metavar="PATH", help=help_text)
    help_text = "also write an animation, as a .webp file"
    parser.add_argument("--animation", type=parse_local_path, metavar="PATH", help=help_text)
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def run(options: Namespace) -> int:
    import_cv2().setNumThreads(1)
    outputs = [OutputPath("output", options.output or _choose_default_path(options.overwrite))]
    check_image_format(outputs[0].path)
    if options.animation:
        _check_animation(options.animation)
        outputs.append(OutputPath("animation", options.animation))
    checks.check_collisions(outputs)
    checks.check_inputs_are_safe(outputs, [])
    if not options.overwrite:
        checks.check_outputs_are_new(outputs)
    checks.check_writable(outputs)
    for output in outputs:
        create_directory(output.directory)

    runs = {
        "MOG2": RecordedSubtractor(create_peer("MOG2")),
        "otd": RecordedSubtractor(otd.BackgroundSubtractorOTD(threads=1)),
    }
    tiles: dict[str, list[Image]] = {"Frame": [], **{name: r.tiles for name, r in runs.items()}}
    with console.open_progress_bar(FRAMES) as advance:
        process_frames(
            _generate_frames(tiles["Frame"], advance), *((each, [each]) for each in runs.values())
        )
    columns = {title: [row[n] for row in tiles.values()] for n, title in KEY_FRAMES.items()}
    write_image(outputs[0].path, _create_contact_sheet(columns, list(tiles)))
    if options.animation:
        _write_animation(options.animation, tiles)

    print(f"{FRAMES} generated frames of {SIZE[0]}x{SIZE[1]}, default settings, one thread\n")
    header = ["", "F-measure, %", "While panning, %", "ms per frame"]
    print(
        console.format_markdown_table(
            [header, *([name, *r.format_scores()] for name, r in runs.items())]
        )
    )
    written = " and ".join(str(output.path) for output in outputs)
    print(f"\nWrote {written}: white is foreground and grey is shadow.")
    return 0


def _choose_default_path(overwrite: bool) -> Path:
    paths = (
        Path(f"otd-demo-{number}.png" if number > 1 else "otd-demo.png") for number in count(1)
    )
    return next(path for path in paths if overwrite or not path.exists())


def _generate_frames(
    tiles: list[Image], advance: Callable[[int], object]
) -> Iterator[LabelledFrame]:
    for frame, truth in render_street_frames():
        tiles.append(_create_tile(frame))
        yield frame, truth
        advance(1)


def _create_tile(image: Image) -> Image:
    cv2 = import_cv2()
    small: Image = cv2.resize(image, TILE_SIZE, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(small)


def _create_contact_sheet(columns: dict[str, list[Image]], labels: list[str]) -> Image:
    """Tiles under the heading of their column, and beside the label of their row if it has one."""
    cv2 = import_cv2()
    width, height = TILE_SIZE
    column_pitch, row_pitch, left = (
        width + GUTTER,
        height + GUTTER,
        LABEL_WIDTH if any(labels) else GUTTER,
    )
    shape = (HEADING_HEIGHT + len(labels) * row_pitch, left + len(columns) * column_pitch, 3)
    sheet = np.full(shape, BACKGROUND_COLOUR, np.uint8)

    def draw_text(text: str, x: int, y: int) -> None:
        cv2.putText(sheet, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.6, TEXT_COLOUR, 1, cv2.LINE_AA)

    for row, label in enumerate(labels):
        draw_text(label, 2 * GUTTER, HEADING_HEIGHT + row * row_pitch + height // 2)
    for column, (heading, tiles) in enumerate(columns.items()):
        x = left + column * column_pitch
        draw_text(heading, x, HEADING_HEIGHT - 10)
        for row, tile in enumerate(tiles):
            y = HEADING_HEIGHT + row * row_pitch
            sheet[y : y + height, x : x + width] = tile
    return sheet


def _check_animation(path: Path) -> None:
    if path.suffix.lower() != ".webp":
        raise VideoError(f"{path}: the animation is WebP, so its name must end in .webp")
    if not hasattr(import_cv2(), "imencodeanimation"):
        raise VideoError("--animation needs OpenCV 4.12 or later")


def _write_animation(path: Path, tiles: dict[str, list[Image]]) -> None:
    cv2, sheets = import_cv2(), []
    for number in ANIMATION_FRAMES:
        event = CAPTIONS[max(start for start in CAPTIONS if start <= number)]
        columns = {event if name == "Frame" else name: [row[number]] for name, row in tiles.items()}
        sheets.append(_create_contact_sheet(columns, [""]))
    animation = cv2.Animation()
    animation.frames, animation.durations = sheets, [FRAME_DURATION_MS] * len(sheets)
    written, data = cv2.imencodeanimation(
        ".webp", animation, [cv2.IMWRITE_WEBP_QUALITY, WEBP_QUALITY]
    )
    if not written:
        raise VideoError(f"{path}: this OpenCV cannot write animated WebP")
    with wrap_errors(path):
        write_atomically(path, bytes(data))
