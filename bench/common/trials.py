"""The scorecard's trials: which clips each one reads, how it scores them, and what it reports."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import cv2

from bench.common import measures, sequence_sets
from bench.common.frame_formats import FORMATS, YUV_FORMATS, crop_to_even, get_format_options
from bench.common.properties import THRESHOLDS
from bench.common.sequence_sets import compute_f_measure
from otd.evaluation.alarms import AlarmMetrics
from otd.evaluation.boxes import add_object_tracking
from otd.evaluation.datasets import read_boxed_frames, read_thermal_frames
from otd.evaluation.peers import CONTRIB_PEERS, MAIN_PEERS
from otd.evaluation.scoring import Factory, LabelledFrame
from otd.video import Image

PEERS = (*MAIN_PEERS, *CONTRIB_PEERS)
ENLARGED_ROWS, DOWNSCALE = 720, 4
TYPES = ("uint16, full range", "uint16, thermal", "float32, 0..1", "float32, 0..255", *YUV_FORMATS)
RANKS = (1, 2, 4, 8, 16)

Frames = list[LabelledFrame]


class Clip(NamedTuple):
    """`read` returns the second argument of a trial's `score`."""

    name: str  # as in cdnet/canoe
    path: Path
    read: Callable[[], Any]
    is_training_data: bool


class Metric(NamedTuple):
    """`compute` reduces the results of one or more clips to a value."""

    name: str
    compute: Callable[[list[Any]], float]
    is_error: bool = False  # lower is better


class Trial(NamedTuple):
    name: str
    find_clips: Callable[[Path], Iterator[Clip]]
    score: Callable[[Factory, Any], Any]
    metrics: tuple[Metric, ...] = (Metric("F-measure, %", fmean),)
    peers: tuple[str, ...] = PEERS


def create_mean_metric(name: str, index: int, is_error: bool = False) -> Metric:
    """The mean over clips of each result's element at `index`."""
    return Metric(name, lambda results: fmean(result[index] for result in results), is_error)


# ---- Labelled sequences ----


def find_sequences(
    data: Path, set_name: str = "standard", convert: Callable[[Frames], Any] = list
) -> Iterator[Clip]:
    for sequence in sequence_sets.find_set_sequences(data, set_name):
        name = f"{sequence.category}/{sequence.name}"
        yield Clip(name, sequence.directory, lambda s=sequence: convert(list(s)), True)


def convert_format(frame_format: str, frames: Frames) -> Frames:
    crop = crop_to_even if frame_format in YUV_FORMATS else lambda truth: truth
    return [
        (FORMATS[frame_format](frame), None if truth is None else crop(truth))
        for frame, truth in frames
    ]


def double_size(frames: Frames) -> Frames:
    return [
        (
            cv2.resize(frame, None, fx=2, fy=2),
            None if truth is None else truth.repeat(2, axis=0).repeat(2, axis=1),
        )
        for frame, truth in frames
    ]


def create_standard_trial(
    label: str,
    convert: Callable[[Frames], Any] = list,
    peers: tuple[str, ...] = PEERS,
    **options: Any,
) -> Trial:
    """The F-measure on the standard set after `convert`, with `options` for the factory."""
    return Trial(
        f"Standard sequences, {label}",
        partial(find_sequences, convert=convert),
        lambda create, frames: compute_f_measure(partial(create, **options), frames),
        peers=peers,
    )


def score_tiled(create: Factory, frames: Frames) -> float:
    return compute_f_measure(lambda: measures.TiledSubtractor(create()), frames)


def create_alarm_trial(label: str, rows: int | None = None, **options: Any) -> Trial:
    """The counts of all sequences are pooled."""

    def pool(attribute: str) -> Callable[[list[AlarmMetrics]], float]:
        return lambda results: getattr(AlarmMetrics.combine(results), attribute)

    return Trial(
        f"Standard sequences, {label}",
        partial(find_sequences, convert=partial(sequence_sets.sample_frames, rows=rows)),
        partial(sequence_sets.score_alarms, **options),
        (
            Metric("frames with a false object, %", pool("percent_false"), is_error=True),
            Metric("objects found, %", pool("percent_found")),
            Metric("longest false alarm, frames", pool("max_false_run"), is_error=True),
        ),
    )


# ---- Nuisance, thermal and box-labelled clips ----


def find_nuisance_clips(data: Path) -> Iterator[Clip]:
    def read_clip(path: Path) -> tuple[list[Image], Image]:
        cutout = cv2.imread(str(data / "cutouts/people/007.webp"), cv2.IMREAD_UNCHANGED)
        return measures.read_nuisance_clip(path), cutout

    for path in sorted(data.glob("nuisance/*.mp4")):
        yield Clip(f"nuisance/{path.stem}", path, partial(read_clip, path), True)


def find_thermal_clips(data: Path, is_empty: bool) -> Iterator[Clip]:
    for path in sorted(data.glob("thermal/*.npz")):
        if path.name.startswith("empty") == is_empty:
            yield Clip(f"thermal/{path.stem}", path, partial(read_thermal_frames, path), False)


def find_boxed_clips(data: Path) -> Iterator[Clip]:
    def read_clip(labels: Path) -> list[Any]:
        return list(read_boxed_frames(labels.with_suffix(".mp4"), labels))

    for labels in measures.find_box_labels(data):
        yield Clip(f"{labels.parent.name}/{labels.stem}", labels, partial(read_clip, labels), False)


def score_boxed_clip(create: Factory, frames: list[Any]) -> tuple[float, float, float]:
    contours = measures.score_boxes(measures.ContourDetector(create()), frames)
    objects = measures.score_boxes(add_object_tracking(create()), frames)
    return 100 * contours.f1, 100 * objects.f1, 100 * objects.idf1


SET_TRIALS = {
    name: Trial(label, partial(find_sequences, set_name=name), compute_f_measure)
    for name, label in (
        ("standard", "Standard sequences"),
        ("hard", "Hard sequences"),
        ("moving", "Moving cameras"),
    )
}

TRIALS: dict[str, list[Trial]] = {
    **{name: [trial] for name, trial in SET_TRIALS.items()},
    "h264": [create_standard_trial("as H.264", measures.encode_h264)],
    "tiled": [Trial("Standard sequences, tiled", find_sequences, score_tiled, peers=("MOG2",))],
    "nuisance": [
        Trial(
            "Water, flags and fire",
            find_nuisance_clips,
            lambda create, clip: measures.score_nuisance(create, *clip),
            (
                create_mean_metric("false foreground pixels, %", 0, is_error=True),
                create_mean_metric("recall of a pasted figure, %", 1),
            ),
        )
    ],
    "thermal": [
        Trial(
            "Empty thermal clips",
            partial(find_thermal_clips, is_empty=True),
            lambda create, frames: measures.score_thermal(create, frames).percent_flagged,
            (Metric("frames with foreground, %", fmean, is_error=True),),
            peers=("MOG2",),
        ),
        Trial(
            "Thermal clips of animals",
            partial(find_thermal_clips, is_empty=False),
            lambda create, frames: measures.score_thermal(create, frames).percent_found,
            (Metric("frames with a detection, %", fmean),),
            peers=("MOG2",),
        ),
    ],
    "boxes": [
        Trial(
            "Clips with box labels",
            find_boxed_clips,
            score_boxed_clip,
            (
                create_mean_metric("F1 of the mask's contours, %", 0),
                create_mean_metric("F1 of objects, %", 1),
                create_mean_metric("IDF1 of tracks, %", 2),
            ),
        )
    ],
    "alarms": [create_alarm_trial("every 5th frame as I420")],
    "enlarged": [
        create_alarm_trial(
            f"every 5th frame at {ENLARGED_ROWS} rows, downscale={DOWNSCALE}",
            ENLARGED_ROWS,
            downscale=DOWNSCALE,
        )._replace(peers=("MOG2",))
    ],
    "formats": [
        create_standard_trial("grey", partial(convert_format, "grey"), ("MOG2",)),
        create_standard_trial("doubled in size", double_size, ("MOG2",)),
        create_standard_trial("every 5th frame", lambda frames: frames[::5], ("MOG2",)),
        *(
            create_standard_trial(
                name, partial(convert_format, name), peers=(), **get_format_options(name)
            )
            for name in TYPES
        ),
    ],
    "settings": [
        *(create_standard_trial(f"rank={rank}", peers=(), rank=rank) for rank in RANKS),
        *(
            create_standard_trial(f"varThreshold={value}", peers=("MOG2",), varThreshold=value)
            for value in THRESHOLDS
        ),
    ],
}
TRIALS["summary"] = [*SET_TRIALS.values(), *TRIALS["nuisance"], *TRIALS["boxes"]]
TRIALS["overview"] = [
    trial for part in ("summary", "h264", "tiled", "thermal", "alarms") for trial in TRIALS[part]
]
