"""The options of `otd detect`, and their conversion to the library's configuration.

Each option defaults to None, so that the configuration file and the library supply the defaults.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from otd._text import format_flag
from otd.cli.config_file import read_config_file
from otd.cli.options import (
    add_settings,
    create_config,
    limit_range,
    parse_duration,
    parse_line,
    parse_local_path,
    parse_region,
    parse_size,
    parse_zone,
)
from otd.events import DetectorConfig
from otd.jobs import JobConfig, OutputConfig
from otd.sinks.clips import MAX_PADDING
from otd.sinks.event_log import FORMATS
from otd.video import ReadOptions, expand_address

OUTPUTS = {
    "events": "the events, with times and boxes (.csv, .json or .jsonl)",
    "clips": "a directory for each event's video, with its sound",
    "snapshots": "a directory for a JPEG of each event",
    "report": "a page with a timeline, a heat map and each event (.html)",
    "tracks": "each object in each frame (.csv, or .txt for MOT's tools)",
    "masks": "a directory for PNG masks, or a lossless .mkv or .avi video",
    "overlay": "a video with the foreground tinted and boxed (.mp4, .mov, .mkv or .avi)",
    "background": "the background image (.png, .tif, .jpg or .bmp)",
    "save_model": "the model",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... [options]"
    parser.set_defaults(parser=parser)
    seconds, path = limit_range(parse_duration, 0), parse_local_path
    add = parser.add_argument
    text = "a video, a directory, a camera's number, a URL, or - for standard input"
    add("sources", nargs="*", metavar="SOURCE", help=text)
    add("--config", type=path, metavar="PATH", help="a TOML file of options and cameras")
    add("--name", help="the source's name in file names, messages and MQTT topics")

    text = "With none, events are printed. In a path, {name} and {index} stand for the source."
    add = parser.add_argument_group("outputs", text).add_argument
    for name, text in OUTPUTS.items():
        add(format_flag(name), type=path, metavar="PATH", help=text)
    add("--format", choices=FORMATS, help="of the events, which are printed unless --events")
    text = "seconds of each clip before and after its event (2)"
    add("--padding", type=limit_range(parse_duration, 0, MAX_PADDING), metavar="S", help=text)
    text = "delete the oldest clips and snapshots beyond this size, such as 20GB"
    add("--max-storage", type=parse_size, metavar="SIZE", help=text)
    text = "replace a recording's earlier outputs; a live source's are always kept"
    add("--overwrite", action="store_true", default=None, help=text)

    text = "Each gets a JSON message at the start and end of an event, and on a change of status."
    add = parser.add_argument_group("alerts", text).add_argument
    text = "a program that reads the message from standard input"
    add("--on-event", action="append", metavar="COMMAND", help=text)
    add("--webhook", action="append", metavar="URL", help="POST the message to this URL")
    text = "publish to mqtt://USER:PASSWORD@HOST, with Home Assistant's discovery"
    add("--mqtt", metavar="URL", help=text)

    text = (
        "Each may be given several times. With zones or lines, events happen only at them. "
        "Coordinates are pixels, or fractions of the frame if all are between 0 and 1."
    )
    add = parser.add_argument_group("where to look", text).add_argument
    text = "a polygon, or NAME=X,Y,WIDTH,HEIGHT, with events of its own"
    add("--zone", type=parse_zone, action="append", metavar="NAME=X,Y,X,Y,X,Y...", help=text)
    text = "a line whose crossings are events"
    add("--line", type=parse_line, action="append", metavar="NAME=X,Y,X,Y", help=text)
    text = "watch only X,Y,WIDTH,HEIGHT, a polygon, or the opaque white of an image"
    add("--roi", type=parse_region, action="append", help=text)

    add = parser.add_argument_group(
        "what to read", "S is seconds, or a time such as 1:30:00."
    ).add_argument
    add("--start", type=seconds, metavar="S", help="begin at this time")
    add("--end", type=seconds, metavar="S", help="stop at this time")
    add("--every", type=limit_range(int, 1), metavar="N", help="one frame of every N (1)")
    text = "frames per second, in place of the source's clock (25 for stills)"
    add("--fps", type=limit_range(float, 1e-6), metavar="N", help=text)
    text = "how long to keep trying a stream or camera that disconnects (no limit)"
    add("--reconnect", type=seconds, metavar="S", help=text)
    text = "PEM certificates to trust for https:// and rtsps:// sources, in place of the system's"
    add("--ca-file", type=path, metavar="PATH", help=text)
    add(
        "--insecure", action="store_true", default=None, help="do not verify a source's certificate"
    )
    add("--jobs", type=limit_range(int, 1), metavar="N", help="files read at once (one per core)")

    add = parser.add_argument_group("what is an event").add_argument
    text = "pixels in the smallest object (1/50000 of the frame)"
    add("--min-area", type=limit_range(float, 1), metavar="N", help=text)
    add("--min-duration", type=seconds, metavar="S", help="the shortest event (0)")
    text = "frames with motion in the shortest event (1)"
    add("--min-frames", type=limit_range(int, 1), metavar="N", help=text)
    add("--gap", type=seconds, metavar="S", help="time without motion that ends an event (1)")
    text = "a longer event is split (300)"
    add("--max-event-duration", type=limit_range(parse_duration, 1), metavar="S", help=text)

    group = parser.add_argument_group("how the background is learnt")
    add = group.add_mutually_exclusive_group().add_argument
    add(
        "--two-pass", action="store_true", default=None, help="learn from the whole recording first"
    )
    add("--plate", type=path, metavar="PATH", help="start from an image of the empty scene")
    add = group.add_argument
    add("--model", type=path, metavar="PATH", help="load this model if it exists, and save it")
    add("--load-model", type=path, metavar="PATH", help="start from a saved model")
    text = "0 freezes the model, 1 restarts it on each frame (automatic)"
    add("--learning-rate", type=limit_range(float, -1, 1), metavar="N", help=text)
    add("--hold", type=seconds, metavar="S", help="--hold-frames, in seconds")
    add_settings(parser)


def resolve_options(arguments: Namespace) -> list[Namespace]:
    """The options of each camera: the command line, then its table, then the file's top level."""
    defaults, cameras = (
        read_config_file(arguments.config, arguments.parser) if arguments.config else ({}, [])
    )
    given = {name: value for name, value in vars(arguments).items() if value not in (None, [])}
    if cameras and ("sources" in given or "sources" in defaults):
        raise ValueError(f"{arguments.config}: has [[camera]] tables, so give each source there")
    if not all(camera.get("sources") for camera in cameras):
        raise ValueError(f"{arguments.config}: each [[camera]] needs a source")
    return [Namespace(**vars(arguments) | defaults | camera | given) for camera in cameras or [{}]]


def create_job_configs(options: Namespace) -> list[JobConfig]:
    read_options = create_config(ReadOptions, options, reconnect_timeout=options.reconnect)
    detector = create_config(DetectorConfig, options, zones=options.zone, lines=options.line)
    outputs = create_config(OutputConfig, options)
    parts = {"read_options": read_options, "detector": detector, "outputs": outputs}
    configs = []
    for addresses in map(expand_address, options.sources):  # one for each video stream
        for number, address in enumerate(addresses, 1):
            name = options.name and options.name + f"-{number}" * (len(addresses) > 1)
            configs.append(create_config(JobConfig, options, address=address, name=name, **parts))
    return configs
