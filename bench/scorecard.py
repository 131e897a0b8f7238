"""Every measure of otd's accuracy, beside OpenCV's subtractors.

DATA is laid out as CONTRIBUTING.md describes. Without it, only the generated scenes are scored.

With --weights, each labelled or nuisance clip is scored with the weights that exclude its fold, and
the other clips with the shipped weights. A second column gives generated.bin on all of them.

Each peer has its default settings, and whichever clean-up gives it the best value over the clips of
the table or row: none, a 5x5 median, or that and a 7x7 closing. Their results are cached in
build/peer-scores/; delete it after a change to a measure.
"""

from __future__ import annotations

import json
import pickle
from argparse import Namespace
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import cv2

from bench.common.methods import Variant, add_weights_option, score_peer
from bench.common.tables import ROOT, Rows, create_parser, print_machine, print_table
from bench.common.trials import PEERS, SET_TRIALS, TRIALS, Clip, Metric, Trial
from otd.evaluation.peers import FILTERS, create_peer
from otd.evaluation.scenes import GROUPS, TEST_BACKGROUNDS, Result
from otd.video.images import read_image

CACHE_DIRECTORY = ROOT / "build" / "peer-scores"
# OpenCV has no SuBSENSE. These figures are for its authors' C++ code on the same files.
SUBSENSE_NAME = "SuBSENSE (quoted)"
SUBSENSE = json.loads(Path(__file__).with_name("subsense.json").read_text())
PARTS = [*TRIALS, "scenes"]
SUMMARY_PARTS = ("summary", "overview", "formats", "settings")  # a row per trial and metric


@dataclass
class Scores:
    """A trial's results, by clip name and then by method name."""

    results: dict[str, dict[str, Any]]

    def compute(self, metric: Metric, method: str, clip_name: str | None = None) -> float | None:
        """Over one clip or all. None if `method` lacks a result."""
        rows = [self.results[clip_name]] if clip_name else list(self.results.values())
        if all(method in row for row in rows):
            return metric.compute([row[method] for row in rows])
        return None

    def select_best(self, metric: Metric, peer: str) -> str:
        """The name of `peer` with its best clean-up."""
        select = min if metric.is_error else max
        names = (peer + filters for filters in FILTERS)
        return select(names, key=lambda name: self.compute(metric, name) or 0)

    def list_columns(self, metric: Metric, variants: list[Variant]) -> dict[str, str]:
        """Maps each column's name in a summary to the method that fills it."""
        columns = {variant.name: variant.name for variant in variants} | {"MOG2": "MOG2"}
        columns |= {f"{peer}, best clean-up": self.select_best(metric, peer) for peer in PEERS}
        columns[SUBSENSE_NAME] = SUBSENSE_NAME
        return {
            name: method
            for name, method in columns.items()
            if self.compute(metric, method) is not None
        }


def get_cache_path(trial: Trial, clip: Clip, peer: str) -> Path:
    size = sum(path.stat().st_size for path in (clip.path, *clip.path.rglob("*")) if path.is_file())
    key = f"OpenCV {cv2.__version__}, {peer}, {trial.name}, {clip.name}, {size} bytes"
    return CACHE_DIRECTORY / f"{sha256(key.encode()).hexdigest()[:20]}.pickle"


def score_clip(
    trial: Trial, clip: Clip, variants: list[Variant], peers: list[str]
) -> dict[str, Any]:
    frames, training_name = clip.read(), clip.name if clip.is_training_data else None
    results = {
        variant.name: trial.score(variant.create_factory(training_name), frames)
        for variant in variants
    }
    for peer in peers:
        if not (path := get_cache_path(trial, clip, peer)).exists():
            peer_results = score_peer(peer, lambda create: trial.score(create, frames))
            CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(peer_results))
        results |= pickle.loads(path.read_bytes())
    quoted = SUBSENSE["F-measure"].get(clip.path.name)
    if peers and trial in SET_TRIALS.values() and quoted is not None:
        results[SUBSENSE_NAME] = quoted
    return results


def run_trial(
    trial: Trial, data: Path, variants: list[Variant], peers: list[str], only: list[str]
) -> Scores:
    """`only` has names of clips or of their directories. If it is empty, all are scored."""
    peers = [peer for peer in peers if peer in trial.peers]
    return Scores(
        {
            clip.name: score_clip(trial, clip, variants, peers)
            for clip in trial.find_clips(data)
            if not only or set(clip.name.split("/")) & set(only)
        }
    )


def format_value(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.1f}"


def generate_clip_rows(label: str, metric: Metric, scores: Scores, variants: list[Variant]) -> Rows:
    methods = list(dict.fromkeys(scores.list_columns(metric, variants).values()))
    yield [label, *methods]
    for name in (*scores.results, None):
        values = (scores.compute(metric, method, name) for method in methods)
        yield [name or f"**All {len(scores.results)}**", *map(format_value, values)]


def generate_summary_rows(trials: list[tuple[Trial, Scores]], variants: list[Variant]) -> Rows:
    rows = {
        f"{trial.name} ({len(scores.results)}): {metric.name}": {
            name: format_value(scores.compute(metric, method))
            for name, method in scores.list_columns(metric, variants).items()
        }
        for trial, scores in trials
        for metric in trial.metrics
    }
    columns = list(dict.fromkeys(name for cells in rows.values() for name in cells))
    yield ["Video (number of clips): measure", *columns]
    for label, cells in rows.items():
        yield [label, *(cells.get(name, "") for name in columns)]


def generate_scene_rows(variants: list[Variant], options: Namespace) -> Rows:
    def format_cells(results: list[Result]) -> list[str]:
        recalls = [result.recall for result in results if result.recall is not None]
        false_alarms = max(result.false_alarms for result in results)
        return [f"{false_alarms:.4f}", format_value(min(recalls, default=None))]

    factories = {variant.name: variant.create_factory() for variant in variants}
    if "MOG2" in options.peers:
        factories["MOG2"] = partial(create_peer, "MOG2")
    backgrounds = list(
        map(read_image, options.stills) if options.stills else dict(TEST_BACKGROUNDS)
    )
    columns = ("false pixels, %", "recall, %")
    yield [
        "Generated scene, on its worst background",
        *(f"{method}: {column}" for method in factories for column in columns),
    ]
    for group, scenes in GROUPS.items():
        for name, scene in scenes.items():
            if not options.scenes or {group, name} & set(options.scenes):
                row = [f"{group}/{name}"]
                for create in factories.values():
                    row += format_cells(
                        [
                            scene.film(background, seed).measure(create)
                            for seed, background in enumerate(backgrounds, options.seed)
                        ]
                    )
                yield row


def print_part(part: str, variants: list[Variant], options: Namespace) -> None:
    if part == "scenes":
        print_table("Generated scenes", generate_scene_rows(variants, options))
        return
    trials = [
        (trial, scores)
        for trial in TRIALS[part]
        if (scores := run_trial(trial, options.data, variants, options.peers, options.only)).results
    ]
    if not trials:
        raise SystemExit(f"{part}: {options.data} has no matching clips")
    if part in SUMMARY_PARTS:
        print_table(part.capitalize(), generate_summary_rows(trials, variants))
        return
    for trial, scores in trials:
        for metric in trial.metrics:
            label = f"{trial.name}: {metric.name}"
            print_table(label, generate_clip_rows(label, metric, scores, variants))


def parse_options() -> Namespace:
    parser = create_parser(__doc__, PARTS)
    add = parser.add_argument
    add("data", type=Path, nargs="?", metavar="DATA")
    add_weights_option(parser)
    add("--all-tiles", action="store_true", help="add a column for otd without the gate")
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS), help="(all)")
    add("--alone", action="store_const", const=[], dest="peers", help="run no peer")
    add("--only", nargs="+", default=[], metavar="NAME", help="these clips or directories")
    names = [name for group, scenes in GROUPS.items() for name in (group, *scenes)]
    add("--scenes", nargs="+", choices=names, metavar="NAME", help="these scenes or groups")
    add("--stills", nargs="+", type=Path, metavar="IMAGE", help="backgrounds for the scenes")
    add("--seed", type=int, default=0, help="of the first background (0)")
    options = parser.parse_args()
    if not options.parts:
        options.parts = [p for p in PARTS if p not in SUMMARY_PARTS] if options.data else ["scenes"]
    if not options.data and options.parts != ["scenes"]:
        parser.error("every part but scenes needs DATA")
    return options


def main() -> None:
    options = parse_options()
    variants = [Variant(options.weights)]
    if options.all_tiles:
        variants.append(Variant(options.weights, activates_all_tiles=True))
    if options.weights:
        variants.append(Variant(options.weights, uses_generated_weights=True))
    cv2.setNumThreads(1)
    print_machine()
    for part in options.parts:
        print_part(part, variants, options)


if __name__ == "__main__":
    main()
