"""A row for each object in each frame."""

from __future__ import annotations

from pathlib import Path

from otd.events import FrameResult, Sink, SinkContext
from otd.events.config import FilePath
from otd.sinks.files import check_suffix
from otd.sinks.tables import TableFile, escape_name, format_csv

COLUMNS = (
    *("frame", "id", "x", "y", "width", "height", "seconds", "area"),
    *("centroid_x", "centroid_y", "velocity_x", "velocity_y", "stopped", "zones"),
)


class TrackSink(Sink):
    """Writes a .csv file with a header, or a .txt file in MOTChallenge's format."""

    def __init__(self, path: FilePath) -> None:
        self._path = check_suffix(Path(path), "tracks", (".csv", ".txt"))
        self._is_mot = self._path.suffix.lower() == ".txt"

    def open(self, context: SinkContext) -> None:
        header = "" if self._is_mot else format_csv([COLUMNS])
        self._file = TableFile(self._path, context.is_live, header)
        self._file.append("")

    def write_frame(self, result: FrameResult) -> None:
        if result.objects:
            self._file.append(format_csv((_get_mot_rows if self._is_mot else _get_rows)(result)))

    def close(self, is_complete: bool) -> None:
        self._file.close(is_complete)


def _get_rows(result: FrameResult) -> list[tuple[object, ...]]:
    return [
        (
            *(result.frame.number, each.id, *each.box, round(result.frame.seconds, 3), each.area),
            *(round(value, 1) for value in each.centroid),
            *(round(value / result.interval, 1) for value in each.velocity),
            int(each.stopped),
            escape_name("|".join(zone.name for zone in result.zones if zone.contains(each))),
        )
        for each in result.objects
    ]


def _get_mot_rows(result: FrameResult) -> list[tuple[object, ...]]:
    """MOTChallenge counts pixels from 1, and ends with a confidence and world coordinates."""
    boxes = ((each.id, *each.box) for each in result.objects)
    return [(result.frame.number, i, x + 1, y + 1, w, h, 1, -1, -1, -1) for i, x, y, w, h in boxes]
