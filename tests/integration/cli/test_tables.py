"""Events and tracks, as pandas and MOT's tools read them."""

import numpy as np
import pytest

from tests.support.commands import run_detect
from tests.support.media_files import LANE, SIDE, render_crossing
from tests.support.recordings import encode_video

pandas = pytest.importorskip("pandas")

FRAMES = list(render_crossing(100, visits=((21, 40), (71, 90)))[0])
AREAS = ["--zone", "=SUM(A1)=0,0,60,0,60,119,0,119", "--line", 'é, "gate"=76,0,76,119']


def test_events_name_their_zone_or_line_and_direction():
    result = run_detect(
        encode_video("a.mp4", FRAMES), *AREAS, "--events", "e.csv", "--tracks", "t.csv"
    )
    events = pandas.read_csv("e.csv")
    assert events.zone.dropna().tolist() == ["'=SUM(A1)"] * 2
    assert events.groupby(["line", "direction"]).size().to_dict() == {('é, "gate"', "right"): 2}
    assert events.dropna(subset="line").first_frame.tolist() == [35, 85]
    assert set(events.track) == set(pandas.read_csv("t.csv").id)
    assert 'a.mp4: line é, "gate": 2 right\n' in result.stderr


def test_tracks_hold_each_object_in_each_frame():
    run_detect(encode_video("a.mp4", FRAMES), *AREAS, "--tracks", "t.csv", "--start", 0.4)
    tracks = pandas.read_csv("t.csv")
    first, second = (rows for _, rows in tracks.groupby("id"))
    assert (first.frame.tolist(), second.frame.tolist()) == ([*range(21, 41)], [*range(71, 91)])
    boxes = [(10 + 4 * step, LANE, SIDE, SIDE) for step in range(20)]
    assert first[["x", "y", "width", "height"]].to_numpy() == pytest.approx(np.array(boxes), abs=4)
    assert first.seconds.to_numpy() == pytest.approx((first.frame.to_numpy() - 1) / 25)
    assert first.velocity_x.iloc[-1] == pytest.approx(4 * 25, rel=0.2)
    assert first.zones.fillna("").tolist() == ["'=SUM(A1)"] * 10 + [""] * 10

    run_detect("a.mp4", "--tracks", "t.txt", "--start", 0.4)
    mot = np.loadtxt("t.txt", delimiter=",")
    assert np.array_equal(mot[:, :6], tracks.iloc[:, :6] + [0, 0, 1, 1, 0, 0])
    assert (mot[:, 6:] == (1, -1, -1, -1)).all()


def test_file_without_motion_gives_empty_tables():
    run_detect(encode_video("a.mp4", FRAMES[:10]), "--events", "e.csv", "--tracks", "t.csv")
    assert pandas.read_csv("e.csv").empty
    assert pandas.read_csv("t.csv").empty
