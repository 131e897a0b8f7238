"""Score otd, and OpenCV's subtractors on request, on labelled video."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from otd._text import escape_unprintable
from otd.cli import console
from otd.cli.options import add_settings, create_config, parse_local_path
from otd.evaluation.alarms import AlarmMetrics
from otd.evaluation.boxes import BoxMetrics, add_object_tracking
from otd.evaluation.datasets import find_sequences, read_boxed_frames, read_thermal_frames
from otd.evaluation.peers import PEERS, create_peer
from otd.evaluation.scoring import (
    Metrics,
    PixelMetrics,
    ThermalMetrics,
    average_measures,
    process_frames,
)
from otd.events import SubtractorConfig
from otd.video import import_cv2
from otd.video.ordering import get_natural_sort_key

Record = dict[str, Any]  # a row of the table: its labels, and then its measures
LABELS = ("category", "sequence", "method")


class Scores(NamedTuple):
    """Of a sequence; of a category if `sequence` is None; overall if `category` is too."""

    category: str | None
    sequence: str | None
    pixels: dict[str, float]
    alarms: AlarmMetrics


def add_arguments(parser: ArgumentParser) -> None:
    help_text = "one sequence in CDnet's layout, or a tree of them"
    parser.add_argument("path", type=parse_local_path, help=help_text)
    truth = parser.add_mutually_exclusive_group()
    help_text = (
        "the path is a video or a directory of images, and this file has its boxes in MOT's format"
    )
    truth.add_argument("--boxes", type=parse_local_path, metavar="LABELS", help=help_text)
    help_text = (
        "the path is a thermal clip (.npz) or a directory of them; warm pixels are the truth"
    )
    truth.add_argument("--thermal", action="store_true", help=help_text)
    parser.add_argument(
        "--compare",
        nargs="+",
        default=[],
        type=lambda name: {peer.lower(): peer for peer in PEERS}.get(name.lower(), name),
        choices=PEERS,
        metavar="PEER",
        help="also score MOG2, KNN, CNT or GSOC, each alone, +median or +median+closing",
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="(text)")
    add_settings(parser)


def run(options: Namespace) -> int:
    import_cv2()
    options.methods = list(dict.fromkeys(["otd", *options.compare]))
    scorer = (
        _score_boxes if options.boxes else _score_thermal if options.thermal else _score_sequences
    )
    records = list(scorer(options))
    print(json.dumps(records, indent=2) if options.format == "json" else _format_records(records))
    return 0


def _score_methods(
    options: Namespace,
    frames: Iterable[tuple[Any, Any]],
    advance: Callable[[int], object],
    *metrics_types: Callable[[], Metrics],
) -> dict[str, list[Any]]:
    """One accumulator per type for each method, from a single pass over `frames`."""

    def count_frames() -> Iterator[tuple[Any, Any]]:
        for labelled_frame in frames:
            yield labelled_frame
            advance(1)

    subtractor = create_config(SubtractorConfig, options).create_subtractor()
    subtractors = [subtractor, *map(create_peer, options.methods[1:])]
    all_metrics = {
        method: [metrics_type() for metrics_type in metrics_types] for method in options.methods
    }
    process_frames(
        count_frames(),
        *zip(map(add_object_tracking, subtractors), all_metrics.values(), strict=True),
    )
    return all_metrics


def _score_boxes(options: Namespace) -> Iterator[Record]:
    with console.open_progress_bar(None) as advance:
        all_metrics = _score_methods(
            options, read_boxed_frames(options.path, options.boxes), advance, BoxMetrics
        )
    for method, (metrics,) in all_metrics.items():
        yield {
            "sequence": options.path.stem,
            "method": method,
            "F1": metrics.f1,
            "IDF1": metrics.idf1,
        }


def _score_thermal(options: Namespace) -> Iterator[Record]:
    paths = [options.path]
    if options.path.is_dir():
        visible = (path for path in options.path.iterdir() if not path.name.startswith("."))
        paths = sorted((p for p in visible if p.suffix.lower() == ".npz"), key=get_natural_sort_key)
    if not paths:
        raise ValueError(f"{options.path}: holds no .npz file")
    with console.open_progress_bar(None) as advance:
        for path in paths:
            all_metrics = _score_methods(
                options, read_thermal_frames(path), advance, ThermalMetrics
            )
            for method, (metrics,) in all_metrics.items():
                yield {
                    "sequence": path.stem,
                    "method": method,
                    "Flagged": metrics.percent_flagged / 100,
                    "Warm": metrics.warm_count / metrics.frames,
                    "Found": metrics.percent_found / 100,
                }


def _score_sequences(options: Namespace) -> Iterator[Record]:
    sequences = find_sequences(options.path)
    if not sequences:
        raise ValueError(f"{options.path}: holds no sequence with a groundtruth directory")
    scores: dict[str, list[Scores]] = {method: [] for method in options.methods}
    with console.open_progress_bar(sum(sequence.length for sequence in sequences)) as advance:
        for sequence in sequences:
            all_metrics = _score_methods(options, sequence, advance, PixelMetrics, AlarmMetrics)
            for method, (pixels, alarms) in all_metrics.items():
                measures = pixels.total.compute_measures()
                scores[method].append(Scores(sequence.category, sequence.name, measures, alarms))
    for rows in zip(*map(_add_means, scores.values()), strict=True):
        for method, row in zip(scores, rows, strict=True):
            yield {
                "category": row.category,
                "sequence": row.sequence,
                "method": method,
                **row.pixels,
                "False-frames": row.alarms.percent_false / 100,
                "Found": row.alarms.percent_found / 100,
                "Longest-false": row.alarms.max_false_run,
            }


def _add_means(sequences: list[Scores]) -> list[Scores]:
    def average_scores(category: str | None, rows: list[Scores]) -> Scores:
        pixels = average_measures(row.pixels for row in rows)
        return Scores(category, None, pixels, AlarmMetrics.combine(row.alarms for row in rows))

    if len(sequences) == 1:
        return sequences
    rows, means = [], []
    for category, group in groupby(sequences, lambda row: row.category):
        members = list(group)
        means.append(average_scores(category, members))
        rows += [*members, means[-1]]
    return [*rows, average_scores(None, means)]


def _format_records(records: list[Record]) -> str:
    def format_cell(name: str, value: Any) -> str:
        if name in LABELS:
            return escape_unprintable(value or ("(overall)" if name == "category" else "(mean)"))
        return f"{value:.4f}" if isinstance(value, float) else str(value)

    header = [name.capitalize() if name in LABELS else name for name in records[0]]
    lines = [[format_cell(*item) for item in record.items()] for record in records]
    return console.format_markdown_table(
        [header, *lines], sum(name in LABELS for name in records[0])
    )
