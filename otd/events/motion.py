"""Finds intervals of motion in a zone, or in the whole frame."""

from __future__ import annotations

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from otd.box import get_enclosing_box
from otd.events.config import DetectorConfig
from otd.events.geometry import Point, ZoneMask, get_direction
from otd.events.messages import Event
from otd.events.timing import Position, TentativeTrack
from otd.subtractor import Object
from otd.video import Picture
from otd.video.frames import TIME_TOLERANCE, Segment

MAX_TRAJECTORIES = 1000  # per event


class Observation(NamedTuple):
    """The input of the event detectors for one frame."""

    position: Position
    image: Picture
    objects: Sequence[Object]  # of confirmed tracks
    interval: float  # the median time between processed frames, in seconds
    tentative_tracks: Mapping[int, TentativeTrack]  # by id, for newly confirmed tracks
    segment: Segment | None = None

    def get_tentative_track(self, tracked_object: Object) -> TentativeTrack:
        """Empty unless the object was confirmed in this frame."""
        return self.tentative_tracks.get(tracked_object.id, TentativeTrack())


class Transition(NamedTuple):
    """The start or end of an event, with the content of its snapshot."""

    type: Literal["start", "end"]
    event: Event
    image: Picture
    objects: Sequence[Object]


def create_event(start: Position, observation: Observation, objects: Sequence[Object]) -> Event:
    current, segment = observation.position, observation.segment
    return Event(
        start=start.seconds,
        end=current.seconds,
        first_frame=start.number,
        last_frame=current.number,
        peak_frame=current.number,
        box=get_enclosing_box(each.box for each in objects),
        objects=objects,
        file=segment.path if segment else None,
        file_offset=round(max(start.seconds - segment.start_time, 0), 3) if segment else None,
    )


@dataclass(slots=True)
class _Trajectory:
    origin: Point
    latest: Object
    total_area: float = 0


class _Interval:
    """An event in progress. It is confirmed once it meets `min_frames` and `min_duration`."""

    def __init__(self, event: Event, peak_picture: Picture, frame_count: int) -> None:
        self.event, self.peak_picture, self.frame_count = event, peak_picture, frame_count
        self.is_confirmed = False
        self._trajectories: dict[int, _Trajectory] = {}

    def extend(self, observation: Observation, objects: Sequence[Object]) -> None:
        event, trajectories = self.event, self._trajectories
        event.last_frame, event.end = observation.position
        self.frame_count += 1
        if _sum_box_areas(objects) > _sum_box_areas(event.objects):
            event.peak_frame, event.objects = event.last_frame, objects
            self.peak_picture = observation.image
        event.box = get_enclosing_box([event.box, *(each.box for each in objects)])
        for each in objects:
            if (trajectory := trajectories.get(each.id)) is None:
                path = [*observation.get_tentative_track(each).objects, each]
                trajectory = trajectories[each.id] = _Trajectory(path[0].centroid, each)
                event.box = get_enclosing_box([event.box, *(step.box for step in path)])
            trajectory.latest = each
            trajectory.total_area += each.area
        if len(trajectories) > 2 * MAX_TRAJECTORIES:
            largest = heapq.nlargest(MAX_TRAJECTORIES, trajectories.values(), _get_total_area)
            self._trajectories = {each.latest.id: each for each in largest}

    def copy_event(self) -> Event:
        """A copy with the id and direction of the main object."""
        main = max(self._trajectories.values(), key=_get_total_area)
        dx, dy = (b - a for a, b in zip(main.origin, main.latest.centroid, strict=True))
        has_moved = math.hypot(dx, dy) > math.sqrt(main.latest.area) / 2
        direction = get_direction(dx, dy) if has_moved else None
        return replace(self.event, track=main.latest.id, direction=direction)


class MotionEventDetector:
    def __init__(self, zone: ZoneMask | None) -> None:
        self.zone = zone
        self._interval: _Interval | None = None
        self._last_end = -math.inf

    def update(self, observation: Observation, config: DetectorConfig) -> list[Transition]:
        zone, seconds = self.zone, observation.position.seconds
        objects = [
            each
            for each in observation.objects
            if not (each.stopped or (zone and not zone.contains(each)))
        ]
        transitions, previous_id = [], None
        if interval := self._interval:
            # Consecutive frames with motion belong to one event, whatever the frame interval.
            if not objects and seconds - interval.event.end > config.gap + TIME_TOLERANCE:
                return self.end_events()
            is_too_long = (
                seconds - interval.event.start > config.max_event_duration - TIME_TOLERANCE
            )
            if objects and interval.is_confirmed and is_too_long:
                transitions, previous_id = self.end_events(), interval.event.id
        if not objects:
            return transitions
        interval = self._interval = self._interval or self._start_interval(observation, objects)
        interval.extend(observation, objects)
        duration = seconds - interval.event.start + observation.interval + TIME_TOLERANCE
        is_long_enough = (
            interval.frame_count >= config.min_frames and duration >= config.min_duration
        )
        if not interval.is_confirmed and (is_long_enough or previous_id):
            interval.is_confirmed, interval.event.continues = True, previous_id
            transitions.append(
                Transition("start", interval.copy_event(), observation.image, objects)
            )
        return transitions

    def end_events(self) -> list[Transition]:
        interval, self._interval = self._interval, None
        if not (interval and interval.is_confirmed):
            return []
        event = interval.copy_event()
        self._last_end = event.end
        return [Transition("end", event, interval.peak_picture, event.objects)]

    def get_open_events(self) -> list[Event]:
        """The events that have started and not ended."""
        return [self._interval.event] if self._interval and self._interval.is_confirmed else []

    def get_pending_start(self) -> float:
        """The start of the earliest event that may yet be confirmed."""
        interval = self._interval
        return interval.event.start if interval and not interval.is_confirmed else math.inf

    def _start_interval(self, observation: Observation, objects: Sequence[Object]) -> _Interval:
        earlier = max(
            (observation.get_tentative_track(each).positions for each in objects), key=len
        )
        earlier = [position for position in earlier if position.seconds > self._last_end]
        event = create_event([*earlier, observation.position][0], observation, objects)
        event.zone = self.zone.name if self.zone else None
        return _Interval(event, observation.image, len(earlier))


def _sum_box_areas(objects: Sequence[Object]) -> int:
    return sum(each.box[2] * each.box[3] for each in objects)


def _get_total_area(trajectory: _Trajectory) -> float:
    return trajectory.total_area
