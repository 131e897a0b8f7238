"""The built-in outputs. Each implements `otd.Sink`, and serves one source."""

from otd.sinks.clips import ClipSink
from otd.sinks.command import CommandSink
from otd.sinks.event_log import EventLogSink
from otd.sinks.images import MaskSink, OverlaySink
from otd.sinks.model import BackgroundSink, ModelSink
from otd.sinks.mqtt import MqttSink
from otd.sinks.report import ReportSink
from otd.sinks.snapshots import SnapshotSink
from otd.sinks.storage import StorageLimitSink
from otd.sinks.tracks import TrackSink
from otd.sinks.webhook import WebhookSink

__all__ = [
    "BackgroundSink",
    "ClipSink",
    "CommandSink",
    "EventLogSink",
    "MaskSink",
    "ModelSink",
    "MqttSink",
    "OverlaySink",
    "ReportSink",
    "SnapshotSink",
    "StorageLimitSink",
    "TrackSink",
    "WebhookSink",
]
