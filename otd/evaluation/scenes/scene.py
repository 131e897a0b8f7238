"""A scene is a list of effects with accuracy limits. `film` renders it as a clip."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from otd.evaluation.scenes import images
from otd.evaluation.scenes.builder import Effect, SceneContext
from otd.evaluation.scenes.images import Frame, Size
from otd.evaluation.scoring import Factory, LabelledFrame, PixelMetrics, accumulate_metrics
from otd.video import Image, import_cv2

EffectFactory = Callable[[SceneContext], Sequence[Effect]]

_cached_images: WeakValueDictionary[object, Image] = WeakValueDictionary()


class Result(NamedTuple):
    """In percent. Recall is None where there is no object."""

    false_alarms: float
    recall: float | None
    passed: bool


@dataclass(frozen=True)
class Scene:
    create_effects: EffectFactory
    false_alarms: float = 0.1  # the maximum, in percent of the background
    recall: float | None = 85  # the minimum, in percent of the object
    warm_up: int = 300  # frames before time 0
    scored: range = range(150)
    margin: int = 6  # pixels round an object that are not scored
    size: Size | None = (352, 240)  # None accepts a background of any size, grey or BGR
    plain_level: int | None = None  # a uniform grey level that replaces the background
    options: dict[str, Any] = field(default_factory=dict)  # for the factory

    def film(self, background: str | Frame = "street", seed: int = 0) -> Clip:
        """Render on a uint8 image or a key of BACKGROUNDS. `seed` varies the effects."""
        context = SceneContext(self._create_background(background, seed), seed)
        effects = self.create_effects(context)
        times = range(-self.warm_up, self.scored.stop)
        frames = context.render_frames(effects, times, self.scored, self.margin)
        return Clip(self, {"detectShadows": False, **self.options}, context.calls, frames)

    def _create_background(self, background: str | Frame, seed: int) -> Frame:
        size = self.size or (320, 240)
        if self.plain_level is not None:
            return np.full(size[::-1], self.plain_level, np.uint8)
        if isinstance(background, str):
            return images.create_background(background, size, seed)
        if self.size is None:
            return background
        cv2 = import_cv2()
        resized = np.atleast_3d(cv2.resize(background, size, interpolation=cv2.INTER_AREA))
        return np.broadcast_to(resized, (*size[::-1], 3)).copy()


@dataclass(frozen=True)
class Clip:
    """A subtractor's input. The frames are generated lazily, and only once unless `kept`."""

    scene: Scene
    options: dict[str, Any]
    calls: list[tuple[str, Any]]  # methods and their arguments, before the first frame
    frames: Iterable[LabelledFrame]

    def kept(self) -> Clip:
        """A copy in memory, to be scored repeatedly. Clips share identical images."""
        frames = [
            (_deduplicate(f), None if truth is None else _deduplicate(truth))
            for f, truth in self.frames
        ]
        return replace(self, frames=frames)

    def create_subtractor(self, create: Factory) -> Any:
        """Configured for the clip. Calls of methods that a peer lacks are skipped."""
        subtractor = create(**self.options)
        for method, argument in self.calls:
            if hasattr(subtractor, method):
                getattr(subtractor, method)(argument)
        return subtractor

    def compute_metrics(self, create: Factory) -> PixelMetrics:
        metrics = accumulate_metrics(PixelMetrics(), self.create_subtractor(create), self.frames)
        if not metrics.frames:
            raise ValueError("the clip has been read; call kept() to score it more than once")
        return metrics

    def measure(self, create: Factory) -> Result:
        metrics = self.compute_metrics(create)
        alarms, recall, min_recall = metrics.false_alarms, metrics.recall, self.scene.recall
        is_found = min_recall is None or (recall is not None and recall >= min_recall)
        return Result(alarms, recall, is_found and alarms <= self.scene.false_alarms)


def _deduplicate(image: Image) -> Image:
    key = image.shape, image.dtype, blake2b(image.tobytes()).digest()
    return _cached_images.setdefault(key, image)


class Group(dict[str, Scene]):
    """Scenes by name."""

    def scene(self, **details: Any) -> Callable[[EffectFactory], EffectFactory]:
        """Decorates an effect factory, which is added to the group under its name."""

        def add(create_effects: EffectFactory) -> EffectFactory:
            self[create_effects.__name__] = Scene(create_effects, **details)
            return create_effects

        return add
