"""Find motion in videos, directories of stills, cameras or streams."""

from __future__ import annotations

import logging
import sys
import time
from argparse import Namespace

from otd._text import format_count
from otd.cli import console
from otd.cli.detect_options import add_arguments, create_job_configs, resolve_options
from otd.cli.shutdown import ShutdownSignal
from otd.jobs import JobRunner

__all__ = ["add_arguments", "run"]

logger = logging.getLogger(__name__)


def run(arguments: Namespace) -> int:
    cameras = resolve_options(arguments)
    if not (configs := [config for options in cameras for config in create_job_configs(options)]):
        arguments.parser.error("give a SOURCE, or a --config file that has one")
    shutdown, start_time = ShutdownSignal(), time.perf_counter()

    def print_text(text: str) -> None:
        try:
            console.write(text, sys.stdout)
        except BrokenPipeError:
            shutdown.is_requested |= not any(job.config.outputs.has_outputs for job in runner.jobs)
            raise

    runner = JobRunner(configs, print_text)
    with console.open_progress_bar(None) as advance:
        runner.run(lambda: shutdown.is_requested, cameras[0].jobs, advance)
    _log_summary(runner, time.perf_counter() - start_time, shutdown.is_requested)
    return 128 + shutdown.signal_number if shutdown.signal_number else int(runner.has_failed)


def _log_summary(runner: JobRunner, seconds: float, was_stopped: bool) -> None:
    jobs = [job for job in runner.jobs if job.pipeline.processed_count]
    if not (jobs or was_stopped):
        return
    for job in jobs:
        crossings = sorted(job.crossing_counts.items())
        for line in job.config.detector.lines:
            counts = [f"{n} {direction}" for (name, direction), n in crossings if name == line.name]
            totals = ", ".join(counts) or "not crossed"
            logger.info("%s: line %s: %s", job.source.name, line.name, totals)
    frame_count = sum(job.pipeline.processed_count for job in jobs)
    text = f"{format_count(frame_count, 'frame')} in {seconds:.1f} s"
    text += f" ({frame_count / seconds:.0f} a second)"
    text += f", {format_count(sum(job.event_count for job in jobs), 'event')}"
    if (paths := runner.list_output_paths()) and not (runner.has_failed or was_stopped):
        text += f"; wrote {', '.join(map(str, paths))}"
    logger.info("%s", f"stopped after {text}" if was_stopped else text)
