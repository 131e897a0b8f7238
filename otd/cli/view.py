"""Serve a live page on which to draw zones and tune the settings."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from functools import partial

from otd.cli import detect_options
from otd.cli.export import export_config
from otd.cli.options import limit_range
from otd.cli.shutdown import ShutdownSignal
from otd.video import find_source, import_cv2
from otd.video.libraries import import_optional
from otd.viewer.demo_source import DemoSource
from otd.viewer.session import Session

DEMO_NAME = "demo"

logger = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    text = "With no SOURCE, it shows a generated scene. It writes no output and sends no alert."
    add = parser.add_argument_group("the page", text).add_argument
    text = "the address to listen on; 0.0.0.0 opens the page to the network (127.0.0.1)"
    add("--host", help=text)
    add("--port", type=limit_range(int, 0, 65535), metavar="N", help="(any free port)")
    detect_options.add_arguments(parser)
    parser.usage = "%(prog)s [SOURCE...] [options]"


def run(arguments: Namespace) -> int:
    import_optional("aiohttp", "aiohttp is needed to serve the page", "aiohttp")
    from otd.viewer.server import Server

    import_cv2().setNumThreads(1)  # MOG2 is timed on one thread, as otd is by default
    sessions = _create_sessions(detect_options.resolve_options(arguments))
    server = Server(sessions, arguments.host or "127.0.0.1", arguments.port or 0)
    shutdown = ShutdownSignal()
    print(server.url)
    logger.info("open this URL in a browser, and press Ctrl-C to stop")
    server.run(lambda: shutdown.is_requested or all(session.error for session in sessions))
    return 128 + shutdown.signal_number if shutdown.signal_number else 1


def _create_sessions(cameras: list[Namespace]) -> list[Session]:
    if is_demo := not cameras[0].sources:
        cameras[0].sources = [DEMO_NAME]
    configs = [each for options in cameras for each in detect_options.create_job_configs(options)]
    if any(config.outputs.has_outputs for config in configs):
        logger.warning("otd view writes no output and sends no alert; otd detect does")
    export = partial(export_config, includes_source=not is_demo)
    create_source = DemoSource if is_demo else find_source
    return [Session(each, index, export, create_source) for index, each in enumerate(configs, 1)]
