"""Finds the crossings of a counting line."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from otd.box import get_enclosing_box
from otd.events.config import DetectorConfig
from otd.events.geometry import LineSegment, Point
from otd.events.messages import Event
from otd.events.motion import Observation, Transition, create_event
from otd.subtractor import Object
from otd.video import Picture

HYSTERESIS = 0.25  # how far past the line a centroid must go, as a fraction of the object's size
MAX_MISSED_FRAMES = 250  # after this many, a track's side of the line is forgotten
MAX_PENDING_SECONDS = 30  # limits the pre-roll that an object resting on the line can hold


@dataclass(slots=True)
class _TrackState:
    is_on_positive_side: bool  # as last confirmed
    centroid: Point
    last_index: int
    crossing: tuple[Event, Picture] | None = None  # past the line, but within the hysteresis


class LineCrossingDetector:
    """A crossing lasts from the line to the end of the hysteresis, where it is reported."""

    def __init__(self, line: LineSegment) -> None:
        self.line = line
        self._tracks: dict[int, _TrackState] = {}
        self._frame_count, self._pending_start = 0, math.inf

    def update(self, observation: Observation, config: DetectorConfig) -> list[Transition]:
        self._frame_count += 1
        if self._frame_count % MAX_MISSED_FRAMES == 0:
            cutoff = self._frame_count - MAX_MISSED_FRAMES
            self._tracks = {i: each for i, each in self._tracks.items() if each.last_index > cutoff}
        transitions, self._pending_start = [], math.inf
        for each in observation.objects:
            transitions += self._update_track(each, observation)
        return transitions

    def end_events(self) -> list[Transition]:
        self._tracks.clear()
        self._pending_start = math.inf
        return []

    def get_open_events(self) -> list[Event]:
        return []

    def get_pending_start(self) -> float:
        return self._pending_start

    def _update_track(self, tracked_object: Object, observation: Observation) -> list[Transition]:
        line, centroid, position = self.line, tracked_object.centroid, observation.position
        side = (distance := line.get_signed_distance(centroid)) > 0
        if (state := self._tracks.get(tracked_object.id)) is None:
            # The track may have crossed while it was tentative.
            earlier = observation.get_tentative_track(tracked_object).objects
            origin = earlier[0].centroid if earlier else centroid
            state = _TrackState(line.get_signed_distance(origin) > 0, origin, 0)
            self._tracks[tracked_object.id] = state
        previous, state.centroid, state.last_index = state.centroid, centroid, self._frame_count
        if side == state.is_on_positive_side:
            state.crossing = None
            return []
        if not state.crossing:
            if not line.intersects(previous, centroid):
                state.is_on_positive_side = side
                return []
            state.crossing = (
                create_event(position, observation, [tracked_object]),
                observation.image,
            )
        event, picture = state.crossing
        if abs(distance) < HYSTERESIS * line.get_normal_extent(tracked_object.box):
            start = max(event.start, position.seconds - MAX_PENDING_SECONDS)
            self._pending_start = min(self._pending_start, start)
            return []
        state.crossing, state.is_on_positive_side = None, side
        event.last_frame, event.end = position
        event.box = get_enclosing_box([event.box, tracked_object.box])
        event.line, event.track = line.name, tracked_object.id
        event.direction = line.get_crossing_direction(side)
        return [
            Transition("start", replace(event), observation.image, [tracked_object]),
            Transition("end", event, picture, event.objects),
        ]
