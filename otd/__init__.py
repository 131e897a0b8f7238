"""Background subtraction by online tensor decomposition: a replacement for OpenCV's MOG2."""

from otd import _blas  # noqa: F401  (first, since it loads the extensions)
from otd._errors import RestartWarning
from otd.box import Box
from otd.decomposition import (
    ConvergenceWarning,
    Decomposition,
    OnlineTensorDecomposition,
    decompose,
)
from otd.events import (
    DetectorConfig,
    Event,
    EventDetector,
    FrameResult,
    Line,
    Message,
    Sink,
    SinkContext,
    Zone,
    detect_events,
)
from otd.subtractor import (
    BackgroundSubtractorOTD,
    Object,
    Status,
    blas_name,
    createBackgroundSubtractorOTD,
    instruction_sets,
    patch_opencv,
)

__version__ = "0.3.0"

__all__ = [
    "BackgroundSubtractorOTD",
    "Box",
    "ConvergenceWarning",
    "Decomposition",
    "DetectorConfig",
    "Event",
    "EventDetector",
    "FrameResult",
    "Line",
    "Message",
    "Object",
    "OnlineTensorDecomposition",
    "RestartWarning",
    "Sink",
    "SinkContext",
    "Status",
    "Zone",
    "blas_name",
    "createBackgroundSubtractorOTD",
    "decompose",
    "detect_events",
    "instruction_sets",
    "patch_opencv",
]
