"""Draws accuracy against speed for otd and its peers."""

from __future__ import annotations

from argparse import ArgumentParser
from pathlib import Path

import cv2
from matplotlib.figure import Figure

from bench.common.methods import Variant, add_weights_option
from bench.common.tables import ROOT, print_machine, print_table
from bench.common.timing import Timer, create_apply_run
from bench.common.trials import PEERS, SET_TRIALS
from bench.scorecard import SUBSENSE, SUBSENSE_NAME, run_trial

OTD_COLOUR, PEER_COLOUR = "#c0392b", "#4a6078"


def draw_chart(points: dict[str, tuple[float, float]], sequence_count: int) -> Figure:
    figure = Figure(figsize=(7.5, 4.4), dpi=110, layout="constrained")
    axes = figure.add_subplot(xscale="log")
    for name, point in points.items():
        colour = OTD_COLOUR if name == "otd" else PEER_COLOUR
        fill = "white" if "quoted" in name else colour
        axes.plot(*point, "o", markersize=9, color=colour, markerfacecolor=fill)
        offset = (0, -17) if name == "MOG2" else (0, 9)
        axes.annotate(name, point, offset, textcoords="offset points", ha="center", color=colour)
    axes.set_xlabel("Frames per second at 720p, on one thread (log scale)")
    axes.set_ylabel(f"Mean F-measure of {sequence_count} sequences, %")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.14)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    add_weights_option(parser)
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "accuracy-and-speed.png")
    parser.add_argument("--frames", type=int, default=100, help="to time (100)")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    trial, variant = SET_TRIALS["standard"], Variant(options.weights)
    scores, [metric] = run_trial(trial, options.data, [variant], list(PEERS), []), trial.metrics
    methods = dict.fromkeys(["otd", "MOG2", *(scores.select_best(metric, peer) for peer in PEERS)])
    timer = Timer(options.data, options.frames)
    frames = timer.read_frames("720p")
    times = timer.measure_means(*(create_apply_run(frames, method) for method in methods))
    times.append(SUBSENSE["ns per pixel"] * 1280 * 720 / 1e6)
    points = {
        method: (1000 / milliseconds, f_measure)
        for method, milliseconds in zip([*methods, SUBSENSE_NAME], times, strict=True)
        if (f_measure := scores.compute(metric, variant.name if method == "otd" else method))
    }
    draw_chart(points, len(scores.results)).savefig(options.output)
    print_machine()
    header = ["Method", "Frames per second at 720p", "F-measure on the standard sequences, %"]
    rows = ([name, f"{rate:.1f}", f"{f:.1f}"] for name, (rate, f) in points.items())
    print_table(f"Drawn in {options.output.name}", [header, *rows])


if __name__ == "__main__":
    main()
