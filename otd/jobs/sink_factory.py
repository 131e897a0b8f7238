"""Creates each job's sinks, and the outputs that several jobs share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from otd import sinks
from otd.events import Sink, SinkContext
from otd.jobs.job import Job
from otd.sinks.checks import check_outputs_are_new
from otd.sinks.event_log import EventLog, TextWriter
from otd.sinks.report import Report
from otd.sinks.storage import StorageLimit

_Shared = TypeVar("_Shared", EventLog, Report)


class _DeferredRefusal(Sink):
    """Only after a URL is opened is it known to be a recording, which needs --overwrite."""

    def __init__(self, error: ValueError) -> None:
        self._error = error

    def open(self, context: SinkContext) -> None:
        if not context.is_live:
            raise self._error


class SinkFactory:
    def __init__(self, print_text: TextWriter, inputs: Sequence[Path]) -> None:
        self._print_text, self._inputs = print_text, inputs
        self._logs: dict[Path | None, EventLog] = {}
        self._reports: dict[Path | None, Report] = {}
        self._storage_limits: dict[float, StorageLimit] = {}
        self.shared_outputs: dict[EventLog | Report, list[Job]] = {}  # the caller closes them

    def create_sinks(self, job: Job) -> Iterator[Sink]:
        """Sinks that can refuse a source come first, then those that add paths to an event."""
        outputs = job.config.outputs
        if not outputs.overwrite:
            try:
                check_outputs_are_new(path for path in job.output_paths if path.option != "model")
            except ValueError as error:
                if job.source.files:
                    raise
                yield _DeferredRefusal(error)
        if outputs.background:
            yield sinks.BackgroundSink(outputs.background)
        if outputs.snapshots:
            yield sinks.SnapshotSink(outputs.snapshots)
        if outputs.clips:
            max_duration = job.config.detector.max_event_duration
            yield sinks.ClipSink(outputs.clips, outputs.padding, max_duration)
        yield from map(sinks.WebhookSink, outputs.webhook)
        yield from map(sinks.CommandSink, outputs.on_event)
        if outputs.mqtt:
            yield sinks.MqttSink(outputs.mqtt)
        if outputs.events or outputs.prints_events:
            log = EventLog(outputs.events or self._print_text, outputs.format)
            shared_log = self._share(self._logs.setdefault(outputs.events, log), job)
            if shared_log.format != log.format:
                raise ValueError(f"{outputs.events or 'standard output'}: is given two formats")
            yield sinks.EventLogSink(shared_log)
        if outputs.report:
            report = self._reports.setdefault(outputs.report, Report(outputs.report))
            yield sinks.ReportSink(self._share(report, job), job.index)
        factories: dict[Callable[[Path], Sink], Path | None] = {
            sinks.TrackSink: outputs.tracks,
            sinks.MaskSink: outputs.masks,
            sinks.OverlaySink: outputs.overlay,
        }
        yield from (create_sink(path) for create_sink, path in factories.items() if path)
        if path := outputs.model or outputs.save_model:
            yield sinks.ModelSink(path, bool(outputs.model) or job.updates_model_in_place)
        if max_bytes := outputs.max_storage:
            if max_bytes not in self._storage_limits:
                self._storage_limits[max_bytes] = StorageLimit(max_bytes, self._inputs)
            directories = filter(None, (outputs.clips, outputs.snapshots))
            yield sinks.StorageLimitSink(self._storage_limits[max_bytes], directories)

    def _share(self, output: _Shared, job: Job) -> _Shared:
        """A file that a recording shares with a live source is treated as the live source's."""
        jobs = self.shared_outputs.setdefault(output, [])
        jobs.append(job)
        output.is_live = len(jobs) > 1 and not all(each.source.files for each in jobs)
        return output
