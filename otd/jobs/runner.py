"""Checks the jobs against each other, and runs them on threads."""

from __future__ import annotations

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from otd._text import format_error
from otd.events import Sink
from otd.events.names import check_camera_name, get_camera_name
from otd.events.sink import EXPECTED_ERRORS
from otd.jobs.config import JobConfig
from otd.jobs.job import Job
from otd.jobs.sink_factory import SinkFactory
from otd.sinks.checks import check_collisions, check_inputs_are_safe, check_writable, fold_name
from otd.sinks.event_log import TextWriter

POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


class JobRunner:
    """Raises, before anything is written, if outputs conflict or would destroy a file.

    A source that fails is logged, and the others continue. `print_text` receives the events of
    jobs that print them. `create_extra_sinks` adds the caller's own sinks to each job.
    """

    def __init__(
        self,
        configs: Sequence[JobConfig],
        print_text: TextWriter,
        create_extra_sinks: Callable[[Job], Sequence[Sink]] = lambda _: (),
    ) -> None:
        self._errors: set[str] = set()
        self._errors_lock = threading.Lock()
        self.jobs = list(self._create_jobs(configs))
        self._has_all_sources = len(self.jobs) == len(configs)
        paths = [path for job in self.jobs for path in job.output_paths]
        inputs = [path for job in self.jobs for path in job.list_inputs()]
        check_collisions(paths)
        check_inputs_are_safe(paths, inputs)
        factory = SinkFactory(print_text, inputs)
        for job in self.jobs:
            job.create_pipeline([*factory.create_sinks(job), *create_extra_sinks(job)])
        self._shared_outputs = factory.shared_outputs
        check_writable(paths)

    @property
    def has_failed(self) -> bool:
        pipelines = (job.pipeline for job in self.jobs)
        has_losses = any(p.has_lost_frames or p.detector.sinks.has_failed for p in pipelines)
        return has_losses or bool(self._errors)

    def run(
        self,
        is_stopped: Callable[[], bool] = lambda: False,
        max_recordings: int | None = None,
        report_progress: Callable[[int, int | None], object] = lambda *_: None,
    ) -> None:
        """Live sources all run at once, and recordings `max_recordings` at a time.

        `report_progress` gets the frames read since its last call, and the expected total.
        """
        live = [job for job in self.jobs if not job.source.files]
        queue = live + [job for job in self.jobs if job.source.files]
        with ThreadPoolExecutor(len(live) + (max_recordings or os.cpu_count() or 1)) as pool:
            running, reported = {pool.submit(self._run_job, job, is_stopped) for job in queue}, 0
            while running:
                finished, running = wait(running, POLL_SECONDS)
                read_count = sum(job.pipeline.read_count for job in self.jobs)
                report_progress(read_count - reported, self._estimate_read_count())
                reported = read_count
                for future in finished:
                    future.result()
        for output, jobs in self._shared_outputs.items():
            is_complete = all(job.pipeline.is_complete for job in jobs)
            is_complete &= not any(job.pipeline.detector.sinks.has_failed for job in jobs)
            with self._log_errors():
                output.close(is_complete and self._has_all_sources)

    def list_output_paths(self) -> list[Path]:
        jobs = (job for job in self.jobs if job.pipeline.processed_count)
        return list(dict.fromkeys(output.path for job in jobs for output in job.output_paths))

    def _create_jobs(self, configs: Sequence[JobConfig]) -> Iterator[Job]:
        names = [check_camera_name(each.name or get_camera_name(each.address)) for each in configs]
        name_counts, jobs = Counter(map(fold_name, names)), []
        for index, (config, name) in enumerate(zip(configs, names, strict=True), 1):
            if (is_repeated := name_counts[fold_name(name)] > 1) and config.name:
                raise ValueError(f"{name}: several sources have this name")
            with self._log_errors():
                camera = f"{name}-{index}" if is_repeated else name
                jobs.append(Job(config.expand_paths(name, index), index, camera))
        source_name_counts = Counter(job.source.name for job in jobs)
        for job in jobs:
            if source_name_counts[job.source.name] > 1 and not job.source.files:
                job.source.name += f" #{job.index}"  # the URLs differ only in their secrets
            yield job

    def _run_job(self, job: Job, is_stopped: Callable[[], bool]) -> None:
        with self._log_errors():
            if not is_stopped():
                job.run(is_stopped)

    def _estimate_read_count(self) -> int | None:
        """A recording that has not started is assumed to have the mean length."""
        started = (job.pipeline for job in self.jobs if job.pipeline.read_count)
        counts = [pipeline.get_expected_read_count() for pipeline in started]
        if not (counts and all(counts)):
            return None
        return sum(filter(None, counts)) * len(self.jobs) // len(counts)

    @contextmanager
    def _log_errors(self) -> Iterator[None]:
        """Suppress EXPECTED_ERRORS, and log each distinct message once."""
        try:
            yield
        except EXPECTED_ERRORS as error:
            with self._errors_lock:
                if (text := format_error(error)) not in self._errors:
                    logger.error("%s", text)
                self._errors.add(text)
