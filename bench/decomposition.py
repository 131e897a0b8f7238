"""The tensor decomposition beside the paper's results, TensorLy, and the paper in plain NumPy."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import fmean
from typing import Any

import cv2
import numpy as np
import tensorly
from matplotlib.figure import Figure
from scipy.optimize import minimize_scalar
from tensorly.decomposition import parafac, robust_pca, tucker
from threadpoolctl import threadpool_limits

import otd
from bench.common.paper import OUTLIER_SIZES, Transcription, compute_rrse, create_synthetic_tensor
from bench.common.table_cases import CASES, decompose_as_stream
from bench.common.tables import ROOT, create_parser, describe_machine, print_table
from otd.evaluation.datasets import Sequence, find_sequences
from otd.evaluation.scoring import ConfusionCounts

PAPER_SHAPE = (30, 30, 30)
OUTLIER_FRACTIONS = {
    PAPER_SHAPE: (0.05, 0.1, 0.15, 0.2, 0.25, 0.3),
    (60, 30, 20): (0.05, 0.3),
    (14, 14, 14, 14): (0.05, 0.3),
}
SEEDS = range(3)
OTD, HORPCA = "otd", "robust_pca"

TABLE_1 = {"highway": 88.36, "office": 85.92, "pedestrians": 90.63}
THRESHOLDS = (0.02, 0.05, 0.08)
DEFAULTS = "otd's defaults"
STREAMS = {DEFAULTS: {}, "As printed": {"scale": 1}}
PARTS = ("tables", "synthetic", "pipeline", "video", "stream", "speed")


def time_call(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def format_shape(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape))


# ---- Tables ----


def generate_table_rows() -> Iterator[list[str]]:
    yield ["Case", "decompose: error", "Recall", "FPR", "Stream: error", "Recall", "FPR"]
    names_by_scores = defaultdict(list)  # cases with equal scores share a row
    for name, create in CASES.items():
        case, row = create(), []
        for split in (otd.decompose, decompose_as_stream):
            error, found, flagged = case.score(*split(case.data))
            row += [f"{error:.3f}", f"{found:.1%}", f"{flagged:.1%}"]
        names_by_scores[tuple(row)].append(name)
    for scores, names in names_by_scores.items():
        yield ["; ".join([names[0], *map(str.lower, names[1:])]), *scores]


# ---- The synthetic test of section 4.1 ----


Case = tuple[tuple[int, ...], str, float]  # shape, outlier size, outlier fraction
Trials = dict[Case, list[dict[str, float]]]  # for each seed, each method's RRSE


def run_horpca(weight: float, data: Any) -> Any:
    return robust_pca(data, reg_E=weight, verbose=0)[0]


def find_best_weight(truth: Any, data: Any) -> float:
    """Tuned on the truth, which no user has. The best lies near 3 / sqrt(entries in a slice)."""
    nominal = 3 / np.sqrt(data.size ** (1 - 1 / data.ndim))
    search = minimize_scalar(
        lambda octaves: compute_rrse(run_horpca(nominal * 2**octaves, data), truth),
        bounds=(-1, 1.5),
        options={"xatol": 0.1},
    )
    if not -0.9 < search.x < 1.4:
        raise RuntimeError("the best weight may lie outside the range that was searched")
    return float(nominal * 2**search.x)


def run_case(case: Case) -> Iterator[dict[str, float]]:
    shape, size, fraction = case
    tensors = [create_synthetic_tensor(shape, fraction, size, seed=seed) for seed in SEEDS]
    methods = {
        OTD: lambda data: otd.decompose(data, rank=3)[0],
        HORPCA: partial(run_horpca, find_best_weight(*tensors[0])),
        "CP-ALS": lambda data: tensorly.cp_to_tensor(parafac(data, 3, random_state=0)),
        "HOSVD": lambda data: tensorly.tucker_to_tensor(
            tucker(data, [3] * data.ndim, n_iter_max=0)
        ),
    }
    for truth, data in tensors:
        yield {name: compute_rrse(method(data), truth) for name, method in methods.items()}


def generate_synthetic_rows(trials: Trials) -> Iterator[list[str]]:
    yield [
        *("Shape", "Outlier size", "Outliers", "otd", "robust_pca", "CP-ALS", "HOSVD"),
        "Worst ratio to robust_pca",
    ]
    for (shape, size, fraction), seeds in trials.items():
        if (
            fraction in OUTLIER_FRACTIONS[shape][:: len(OUTLIER_FRACTIONS[shape]) - 1]
        ):  # the plot has those between
            yield [
                *(format_shape(shape), size, f"{fraction:.0%}"),
                *(f"{fmean(seed[name] for seed in seeds):.3f}" for name in seeds[0]),
                f"{max(seed[OTD] / seed[HORPCA] for seed in seeds):.2f}",
            ]


def plot_trials(trials: Trials) -> Figure:
    figure = Figure(figsize=(8, 3.2), dpi=100, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    fractions = OUTLIER_FRACTIONS[PAPER_SHAPE]
    styles = {"HOSVD": "v:", "CP-ALS": "^:", HORPCA: "s--", OTD: "o-"}
    for axes, size in zip(panels, OUTLIER_SIZES, strict=True):
        for name, style in styles.items():
            errors = [fmean(s[name] for s in trials[PAPER_SHAPE, size, x]) for x in fractions]
            axes.plot(fractions, errors, style, label=name)
        axes.set(title=f"Outliers up to {size}(X)", xlabel="Fraction of outliers")
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.grid(color="0.92")
    panels[0].set(ylabel="RRSE", ylim=(0, None))
    panels[0].legend()
    return figure


def report_synthetic(plot: Path) -> None:
    cases = [
        (shape, *rest)
        for shape in OUTLIER_FRACTIONS
        for rest in product(OUTLIER_SIZES, OUTLIER_FRACTIONS[shape])
    ]
    trials = {case: list(run_case(case)) for case in cases}
    print_table(
        f"RRSE at rank 3, mean of {len(SEEDS)} seeds", generate_synthetic_rows(trials), labels=2
    )
    plot_trials(trials).savefig(plot)


# ---- The pipeline of section 4.2 ----


def compute_f_measures(sequence: Sequence, settings: dict[str, Any]) -> list[float]:
    """For each threshold on the mean of |e| over the channels, after a 5x5 median."""
    stream = otd.OnlineTensorDecomposition(**settings)
    totals = [ConfusionCounts()] * len(THRESHOLDS)
    for frame, truth in sequence:
        _, sparse = stream.update(frame / np.float32(255))
        if truth is not None:
            strength = np.abs(sparse) @ np.full(3, 1 / 3, np.float32)
            for index, threshold in enumerate(THRESHOLDS):
                mask = cv2.medianBlur(cv2.compare(strength, threshold, cv2.CMP_GT), 5)
                totals[index] += ConfusionCounts.from_mask(mask, truth)
    return [100 * total.f_measure for total in totals]


def generate_pipeline_rows(sequences: list[Sequence]) -> Iterator[list[str]]:
    def format_row(label: str, scores: list[float]) -> list[str]:
        return [label, *(f"{score:.1f}" for score in (*scores, fmean(scores)))]

    yield ["", *(sequence.name for sequence in sequences), "Mean"]
    yield format_row("The paper's table 1", [TABLE_1[sequence.name] for sequence in sequences])
    for name, settings in STREAMS.items():
        by_threshold = zip(
            *(compute_f_measures(sequence, settings) for sequence in sequences), strict=True
        )
        for threshold, scores in zip(THRESHOLDS, by_threshold, strict=True):
            yield format_row(f"{name}, threshold {threshold}", list(scores))


# ---- A whole video ----


def read_grey_clip(sequence: Sequence) -> tuple[Any, Any]:
    frames, truths = zip(*islice(sequence, sequence.first, sequence.first + 200), strict=True)
    video = np.stack([cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames])
    return video.astype(np.float32), np.stack(truths)


def generate_video_rows(sequences: list[Sequence]) -> Iterator[list[str]]:
    yield ["Sequence", "Rank used", "F, %", "F of the temporal median, %"]
    for sequence in sequences:
        video, truths = read_grey_clip(sequence)
        result = otd.decompose(video)
        scores = [
            ConfusionCounts.from_mask(
                np.uint8(255) * (np.abs(video - background) > 25), truths
            ).f_measure
            for background in (result.low_rank, np.median(video, axis=0))
        ]
        yield [sequence.name, format_shape(result.ranks), *(f"{100 * f:.2f}" for f in scores)]


# ---- Speed ----


def run_stream(stream: Any, frames: Any) -> Any:
    for frame in frames:
        low_rank, _ = stream.update(frame)
    return low_rank


def generate_stream_rows(frames: Any) -> Iterator[list[str]]:
    """All start from one basis, and are compared with the transcription run to rounding."""
    basis = np.random.default_rng(0).standard_normal((frames[0].size, 10))
    compiled = partial(otd.OnlineTensorDecomposition, 10, scale=1, first_basis=basis)
    streams = [
        ("NumPy, alternating to 1e-12", "float64", Transcription(basis, tolerance=1e-12)),
        ("NumPy, alternating to 1e-6", "float64", Transcription(basis, tolerance=1e-6)),
        ("otd, as printed", "float64", compiled()),
        ("otd, as printed", "float32", compiled()),
        *((DEFAULTS, t, otd.OnlineTensorDecomposition()) for t in ("float64", "float32")),
    ]
    runs = [time_call(run_stream, stream, frames.astype(t) / 255) for _, t, stream in streams]
    reference, slowest = runs[0]
    yield ["", "Type", "Seconds", "Times as fast", "Largest difference in the last background"]
    for (name, dtype, _), (low_rank, seconds) in zip(streams, runs, strict=True):
        comparable = low_rank is not reference and name != DEFAULTS
        difference = f"{np.abs(low_rank - reference).max():.0e}" if comparable else ""
        yield [name, dtype, f"{seconds:.2f}", f"{slowest / seconds:.1f}", difference]


def generate_speed_rows(sequences: list[Sequence]) -> Iterator[list[str]]:
    def time_best_of_three(function: Callable[..., Any], *arguments: Any) -> float:
        return min(time_call(function, *arguments)[1] for _ in range(3))

    yield ["decompose", "Shape", "Milliseconds", "Times as fast as robust_pca"]
    for shape in OUTLIER_FRACTIONS:
        truth, data = create_synthetic_tensor(shape)
        otd_seconds, horpca_seconds = (
            time_best_of_three(otd.decompose, data, 3),
            time_best_of_three(run_horpca, find_best_weight(truth, data), data),
        )
        yield [
            "The synthetic test",
            format_shape(shape),
            f"{1000 * otd_seconds:.1f}",
            f"{horpca_seconds / otd_seconds:.0f}",
        ]
    inputs = {"A table": CASES["The base case"]().data}
    inputs |= {f"{sequence.name}, float32": read_grey_clip(sequence)[0] for sequence in sequences}
    for name, data in inputs.items():
        yield [
            name,
            format_shape(data.shape),
            f"{1000 * time_best_of_three(otd.decompose, data):.0f}",
            "",
        ]


def main() -> None:
    parser = create_parser(__doc__, PARTS)
    parser.add_argument("data", type=Path, nargs="?", help=f"a directory with {', '.join(TABLE_1)}")
    parser.add_argument("--plot", type=Path, default=ROOT / "docs" / "synthetic.png")
    options = parser.parse_args()
    parts = set(options.parts or PARTS)
    found = find_sequences(options.data) if options.data else []
    sequences = [sequence for sequence in found if sequence.name in TABLE_1]
    if parts - {"tables", "synthetic"} and not sequences:
        parser.error("all parts but tables and synthetic need CDnet's baseline sequences")

    cv2.setNumThreads(1)
    threadpool_limits(1)
    if "tables" in parts:
        print_table("Tables", generate_table_rows())
    if "synthetic" in parts:
        report_synthetic(options.plot)
    if "pipeline" in parts:
        print_table(
            "F-measure of the paper's pipeline, in percent", generate_pipeline_rows(sequences)
        )
    if "video" in parts:
        print_table("decompose on 200 grey frames", generate_video_rows(sequences))
    if "stream" in parts:
        frames = np.stack([frame for frame, _ in islice(sequences[0], 100)])
        print_table(
            f"The stream on 100 frames of {sequences[0].name}", generate_stream_rows(frames), 2
        )
    if "speed" in parts:
        print_table("The speed of decompose", generate_speed_rows(sequences), labels=2)
    if parts & {"stream", "speed"}:
        print_table("The machine", [["Measured on"], [describe_machine()]])


if __name__ == "__main__":
    main()
