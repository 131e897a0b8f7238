"""The subtractors that the scorecard compares: variants of otd, and OpenCV's peers."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench.common.timing import create_subtractor
from otd.evaluation.peers import FILTERS, FilteredPeer, create_peer
from otd.evaluation.scoring import Factory
from otd.video import Image
from training.data import get_fold


@dataclass(frozen=True)
class Variant:
    """otd with the weights in `weights_directory`, or with the shipped ones if that is None."""

    weights_directory: Path | None = None
    uses_generated_weights: bool = False
    activates_all_tiles: bool = False

    @property
    def name(self) -> str:
        name = "otd, video unseen in training" if self.weights_directory else "otd"
        if self.uses_generated_weights:
            name = "otd, trained on generated scenes only"
        return name + ", all tiles active" * self.activates_all_tiles

    def read_weights(self, training_name: str | None) -> bytes | None:
        """None selects the shipped weights."""
        if self.weights_directory and self.uses_generated_weights:
            return (self.weights_directory / "generated.bin").read_bytes()
        if self.weights_directory and training_name:
            return (self.weights_directory / f"fold-{get_fold(training_name)}.bin").read_bytes()
        return None

    def create_factory(self, training_name: str | None = None) -> Factory:
        """`training_name` is the clip's name in training.data, or None if training excludes it."""
        weights = self.read_weights(training_name)

        def create(**options: Any) -> Any:
            subtractor = create_subtractor(**options)
            subtractor._override(weights, 0, self.activates_all_tiles)
            return subtractor

        return create


def add_weights_option(parser: ArgumentParser) -> None:
    def parse_directory(text: str) -> Path:
        for name in ("fold-0.bin", "fold-1.bin", "generated.bin"):
            if not Path(text, name).is_file():
                parser.error(f"--weights: {text} has no {name}")
        return Path(text)

    parser.add_argument(
        "--weights",
        type=parse_directory,
        metavar="DIRECTORY",
        help="holds fold-0.bin and fold-1.bin, each trained without that fold, and generated.bin",
    )


class _RecordingPeer:
    def __init__(self, subtractor: Any, masks: list[Image]) -> None:
        self._subtractor, self._masks = subtractor, masks

    def apply(self, frame: Image) -> Image:
        self._masks.append(self._subtractor.apply(frame))
        return self._masks[-1]


class _ReplayedPeer:
    def __init__(self, masks: list[Image]) -> None:
        self._masks = iter(masks)

    def apply(self, _: Image) -> Image:
        return next(self._masks)


def score_peer(peer: str, score: Callable[[Factory], Any]) -> dict[str, Any]:
    """The result of `score` for `peer` with each of FILTERS, by names such as "KNN+median".

    The peer runs once. Later calls of `score` get its recorded masks, so they must create and
    call subtractors in the same order.
    """
    recordings: list[list[Image]] = []

    def create_recording(**options: Any) -> _RecordingPeer:
        recordings.append([])
        return _RecordingPeer(create_peer(peer, **options), recordings[-1])

    def create_replay(filters: str, remaining: Iterator[list[Image]], **_: Any) -> FilteredPeer:
        return FilteredPeer(_ReplayedPeer(next(remaining)), False, filters.split("+"))

    results = {peer: score(create_recording)}
    for filters in filter(None, FILTERS):
        results[peer + filters] = score(partial(create_replay, filters, iter(recordings)))
    return results
