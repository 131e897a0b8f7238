"""Motion events and line crossings.

A frame passes from pipeline.py to detector.py, which gets its objects from objects.py and its
events from motion.py and crossings.py, and passes the result and the messages to each sink.
"""

from otd.events.config import DetectorConfig, SubtractorConfig
from otd.events.detector import EventDetector
from otd.events.geometry import Line, Zone
from otd.events.messages import Event, Message
from otd.events.pipeline import Pipeline, detect_events
from otd.events.sink import FrameResult, Sink, SinkContext

__all__ = [
    "DetectorConfig",
    "Event",
    "EventDetector",
    "FrameResult",
    "Line",
    "Message",
    "Pipeline",
    "Sink",
    "SinkContext",
    "SubtractorConfig",
    "Zone",
    "detect_events",
]
