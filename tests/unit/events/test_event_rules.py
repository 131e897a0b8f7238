"""Events from given objects, which replace the subtractor's."""

from unittest.mock import patch

import numpy as np
import pytest

import otd
from otd.cli.options import parse_line, parse_zone
from otd.events.objects import ObjectDetector

pytest.importorskip("cv2")

FRAME = np.zeros((100, 200), np.uint8)


def create_object(x, y=50, id=1, side=20, stopped=False, age=0):
    box = otd.Box(x - side // 2, y - side // 2, side, side)
    return otd.Object(id, box, side**2, (x, y), (0, 0), age, stopped)


def process_objects(detector, objects, timestamp):
    with patch.object(ObjectDetector, "detect_objects", return_value=(objects, None)):
        return detector.process_frame(FRAME, timestamp)


def find_events(objects, zones=(), lines=(), times=None, **options):
    """`objects` has a list for each frame."""
    zones, lines = map(parse_zone, zones), map(parse_line, lines)
    detector, messages = otd.EventDetector(zones=zones, lines=lines, **options), []
    for index, frame_objects in enumerate(objects):
        timestamp = index / 25 if times is None else times[index]
        messages += process_objects(detector, frame_objects, timestamp)
    messages += detector.close()
    started, ended = ([m.event for m in messages if m.type == name] for name in ("start", "end"))
    assert sorted(event.id for event in started) == sorted(event.id for event in ended)
    return [(e.zone or e.line, e.first_frame, e.last_frame, e.direction) for e in ended]


def create_path(*xs, **keywords):
    return [[create_object(x, **keywords)] for x in xs]


def test_object_that_has_stopped_keeps_no_event_open():
    objects = create_path(10, 30, 50) + create_path(*[50] * 40, stopped=True) + create_path(40, 20)
    assert find_events(objects) == [(None, 1, 3, "right"), (None, 44, 45, "left")]


def test_pause_in_the_recording_ends_an_event_and_crosses_no_line():
    times = [0, 0.04, 0.08, 3600, 3600.04]
    objects = create_path(10, 11, 12, 150, 151)
    assert find_events(objects, times=times) == [(None, 1, 3, None), (None, 4, 5, None)]
    assert find_events(objects, lines=["gate=100,0,100,100"], times=times) == []


def test_permanent_frame_rate_drop_is_not_a_pause():
    times = np.cumsum([0.04] * 10 + [2] * 30)
    assert find_events([[]] * 20 + create_path(*[9] * 20), times=times) == [(None, 21, 40, None)]


def test_each_zone_has_its_own_events():
    zones = ["left=0,0,99,0,99,99,0,99", "wedge=100,0,199,0,199,99", "far=0,90,9,90,0,99"]
    events = find_events(create_path(*range(10, 200, 10)), zones)
    assert events == [("left", 1, 9, "right"), ("wedge", 15, 19, "right")]


def test_large_object_is_in_a_small_zone_that_it_covers():
    assert find_events(create_path(100, side=80), ["door=65,15,75,15,75,25,65,25"]) == [
        ("door", 1, 1, None)
    ]


@pytest.mark.parametrize("line", ["gate=100,20,100,80", "gate=100,80,100,20", "gate=90,20,110,80"])
def test_crossings_have_a_direction_whichever_way_the_line_is_drawn(line):
    events = find_events(create_path(80, 95, 102, 120, 120, 70), lines=[line])
    assert events == [("gate", 3, 4, "right"), ("gate", 6, 6, "left")]


def test_crossing_survives_a_frame_without_its_object():
    objects = [*create_path(95, 102), [], *create_path(103, 120)]
    assert find_events(objects, lines=["gate=100,20,100,80"]) == [("gate", 2, 5, "right")]


def test_horizontal_line_is_crossed_up_and_down():
    objects = [[create_object(50, y), create_object(150, 100 - y, id=2)] for y in (20, 40, 60)]
    assert [event[3] for event in find_events(objects, lines=["a=0,50,199,50"])] == ["down", "up"]


@pytest.mark.parametrize(
    "objects",
    [
        create_path(80, 99, 101, 99, 102, 98, 80),
        create_path(80, 95, 110, 130, y=90),
        create_path(80, 90) + create_path(110, 120, id=2),
        create_path(80, 102),
        [*create_path(80, 102), []],
    ],
    ids=["wavering", "past its end", "two objects", "the video ends", "it vanishes"],
)
def test_paths_that_are_not_crossings(objects):
    assert find_events(objects, lines=["gate=100,20,100,80"]) == []


@pytest.mark.parametrize("zone", ["a=100,0,100,100", "a=0.5,0,0.5,1", "a=0.5,0,1,0,1,1,0.5,1"])
def test_zone_may_be_a_rectangle_or_fractions(zone):
    assert find_events(create_path(*range(15, 200, 10)), [zone]) == [("a", 10, 19, "right")]


def test_line_may_be_fractions():
    assert find_events(create_path(80, 120), lines=["a=0.5,0,0.5,1"]) == [("a", 2, 2, "right")]


def test_zone_of_almost_fractions_is_rejected():
    with pytest.raises(ValueError, match="fractions only if all are between 0 and 1"):
        find_events([[]], ["a=0.5,0,1.1,0,1.1,1"])


def test_long_event_is_split_without_losing_a_frame():
    events = find_events(create_path(*[50] * 110), max_event_duration=2, min_frames=20)
    assert events == [(None, 1, 50, None), (None, 51, 100, None), (None, 101, 110, None)]


def test_event_starts_at_the_first_frame_of_a_track_that_is_confirmed_later():
    objects = [[]] * 10 + [[create_object(50, age=age)] for age in range(3, 8)]
    assert find_events(objects) == [(None, 8, 15, None)]


def test_entering_a_zone_does_not_backdate_the_event():
    objects = [[create_object(85 + 10 * age, age=age)] for age in range(4)]
    assert find_events(objects, ["a=100,0,100,100"]) == [("a", 3, 4, None)]


def test_configure_keeps_unchanged_zones_and_ends_events_in_removed_ones():
    left, whole = otd.Zone("left", (0, 0, 0.5, 1)), otd.Zone("whole", (0, 0, 1, 1))
    detector, objects = otd.EventDetector(zones=[left, whole]), [create_object(50)]
    assert [m.event.zone for m in process_objects(detector, objects, 0)] == ["left", "whole"]
    detector.configure(zones=[whole, otd.Zone("new", (40, 40, 20, 20))])
    messages = process_objects(detector, objects, 0.04)
    assert [(m.type, m.event.zone) for m in messages] == [("end", "left"), ("start", "new")]
    with pytest.raises(ValueError, match="outside the 200x100 frame"):
        detector.configure(zones=[otd.Zone("far", (500, 0, 9, 9))], min_area=9999)
    assert (detector.config.min_area, len(detector.config.zones)) == (None, 2)
    detector.configure(min_area=9999)
    assert [m.type for m in process_objects(detector, objects, 2)] == ["end", "end"]
