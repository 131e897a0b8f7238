"""BackgroundSubtractorOTD: the interface of OpenCV's MOG2, with a model that can be saved."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from otd._arguments import to_float, to_int
from otd._errors import create_value_error, get_opencv_attribute
from otd.subtractor import _core, _frames, _model_file, _settings, initialization
from otd.subtractor.results import Status

_Subtractor = TypeVar("_Subtractor", bound="BackgroundSubtractorOTD")


class BackgroundSubtractorOTD(_core.Model):
    """Separates moving objects from the background of a camera's frames.

    history: frames that the automatic learning rate averages over. Default 500.
    varThreshold: higher is less sensitive. Default 16.
    detectShadows: whether cast shadows get a mask value of their own.
    rank: the number of basis vectors that model the background, 1 to 32.
    threads: 0 uses more cores where the frame is large enough to gain.
    pixelFormat: "NV12" or "I420" for frames of shape (height * 3 // 2, width), or tuples of planes.
    downscale: works on frames this many times smaller, 1 to 16. Results keep the frames' size.
    frameRate: frames per second, which scales the internal durations. Default 25.

    As in OpenCV, None, or a history or varThreshold that is not positive, means the default.
    """

    def __init__(
        self,
        history: int | None = 500,
        varThreshold: float | None = 16,
        detectShadows: bool | None = True,
        *,
        rank: int | None = None,
        threads: int | None = 0,
        pixelFormat: str | None = None,
        downscale: int | None = 1,
        frameRate: float | None = 25,
    ) -> None:
        if history is not None and to_int("history", history) <= 0:
            history = None
        if varThreshold is not None and not to_float("varThreshold", varThreshold) > 0:
            varThreshold = None
        given = {
            "history": history,
            "varThreshold": varThreshold,
            "detectShadows": detectShadows,
            "rank": rank,
            "threads": threads,
            "downscale": downscale,
            "frameRate": frameRate,
        }
        fields = _settings.validate_settings(
            **{name: x for name, x in given.items() if x is not None}
        )
        fields["pixel_format"] = _settings.parse_choice(
            "pixelFormat", pixelFormat, _core.PIXEL_FORMATS
        )
        self._create(fields)

    # ---- The last frame. apply, detect, getObjects and getLabelImage are in _core.pyx ----

    def getStatus(self) -> Status:
        """The status flags of the last frame. With none set, its result is reliable."""
        return Status(self._status())

    def getCameraMotion(self) -> NDArray[np.float64]:
        """The 3x3 homography from the previous frame's coordinates to the last frame's."""
        return np.reshape(self._camera_motion(), (3, 3))

    # ---- The model ----

    def getBackgroundImage(self, backgroundImage: Any = None) -> Any:
        """The scene without objects, in the frames' type and shape; None before the first frame.

        A `backgroundImage` of that type and shape, or a cv2.UMat, is filled and returned.
        """
        background = self._background(backgroundImage)
        if background is None or isinstance(background[0], tuple):
            return background and background[0]
        image = _frames.from_native(*background)
        output = _frames.validate_output(
            backgroundImage, "backgroundImage", image.shape, image.dtype
        )
        return _frames.write_output(image, output)

    def setBackgroundImage(self, still: Any) -> None:
        """Restarts the model from `still`, an image of the scene without objects."""
        self._set_background(still)

    def train(self, frames: Iterable[Any]) -> None:
        """Restarts the model from a whole recording, which `apply` is then given from its start.

        `frames` is read once, in bounded memory, and yields whatever `apply` takes. If it raises,
        is empty or mixes formats, the model is unchanged. If the frames have no fixed
        background, it issues a RuntimeWarning and leaves the model empty.
        """
        initialization.train(self, frames, self.getPixelFormat())

    def setROI(self, mask: Any) -> None:
        """Detects and learns only where `mask` is nonzero. None removes the ROI.

        The mask is scaled to the frames' size.
        """
        self._set_roi(None if mask is None else _to_image_array(mask, "mask"))

    def empty(self) -> bool:
        """Whether the model has yet to learn a frame."""
        return self._describe() is None

    def getFrameShape(self) -> tuple[int, ...] | None:
        """The shape of the frames learnt, or None while the model is empty."""
        return description[0] if (description := self._describe()) else None

    def getFrameType(self) -> np.dtype[Any] | None:
        """The dtype of the frames learnt, or None while the model is empty."""
        return description[1] if (description := self._describe()) else None

    def getMemoryUsage(self) -> int:
        """The bytes that the model takes: 0 while it is empty."""
        return description[2] if (description := self._describe()) else 0

    # ---- MOG2's settings. A change applies from the next frame, and keeps the model ----

    def _get(self, name: str) -> Any:
        return self._fields()[_settings.SETTINGS[name].field]

    def _set(self, **values: object) -> None:
        self._configure(_settings.validate_settings(**values))

    def getHistory(self) -> int:
        return int(self._get("history"))

    def setHistory(self, history: int) -> None:
        """Frames that the automatic rate averages over, and the default hold time."""
        self._set(history=history)

    def getVarThreshold(self) -> float:
        return float(self._get("varThreshold"))

    def setVarThreshold(self, varThreshold: float) -> None:
        """The squared distance, in noise variances, to be foreground. Higher finds less."""
        self._set(varThreshold=varThreshold)

    def getDetectShadows(self) -> bool:
        return bool(self._get("detectShadows"))

    def setDetectShadows(self, detectShadows: bool) -> None:
        """Whether cast shadows get the shadow value. If not, they are 255."""
        self._set(detectShadows=detectShadows)

    def getShadowValue(self) -> int:
        return int(self._get("shadowValue"))

    def setShadowValue(self, value: int) -> None:
        """The mask's value for shadows, 0 to 255."""
        self._set(shadowValue=value)

    def getShadowThreshold(self) -> float:
        return float(self._get("shadowThreshold"))

    def setShadowThreshold(self, threshold: float) -> None:
        """The darkest ratio to the background that is still a shadow, 0 to 1."""
        self._set(shadowThreshold=threshold)

    def getBackgroundRatio(self) -> float:
        return float(self._get("backgroundRatio"))

    def setBackgroundRatio(self, ratio: float) -> None:
        """0 to 1. Lower keeps a stopped object in the foreground longer."""
        self._set(backgroundRatio=ratio)

    def getVarInit(self) -> float:
        return float(self._get("varInit"))

    def setVarInit(self, varInit: float) -> None:
        """The noise variance assumed at first, in 8-bit levels squared."""
        self._set(varInit=varInit)

    def getVarMin(self) -> float:
        return float(self._get("varMin"))

    def setVarMin(self, varMin: float) -> None:
        """The floor of the noise variance, in 8-bit levels squared."""
        self._set(varMin=varMin)

    def getVarMax(self) -> float:
        return float(self._get("varMax"))

    def setVarMax(self, varMax: float) -> None:
        """The ceiling of the noise's standard deviation, in 8-bit levels."""
        self._set(varMax=varMax)

    def getNMixtures(self) -> int:
        return int(self._get("nmixtures"))

    def setNMixtures(self, nmixtures: int) -> None:
        """Stored, but without effect: otd has no mixtures."""
        self._set(nmixtures=nmixtures)

    def getVarThresholdGen(self) -> float:
        return float(self._get("varThresholdGen"))

    def setVarThresholdGen(self, varThresholdGen: float) -> None:
        """Stored, but without effect: otd creates no Gaussians."""
        self._set(varThresholdGen=varThresholdGen)

    def getComplexityReductionThreshold(self) -> float:
        return float(self._get("complexityReductionThreshold"))

    def setComplexityReductionThreshold(self, ct: float) -> None:
        """Stored, but without effect: otd prunes no Gaussians."""
        self._set(complexityReductionThreshold=ct)

    # ---- otd's own settings ----

    def getHoldFrames(self) -> int:
        return int(self._get("holdFrames"))

    def setHoldFrames(self, n: int | None) -> None:
        """How long an object that has stopped stays foreground. None or -1 is automatic."""
        self._set(holdFrames=-1 if n is None else n)

    def getFrameRate(self) -> float:
        return float(self._get("frameRate"))

    def setFrameRate(self, frameRate: float) -> None:
        """Frames per second. Scales the internal durations, but not the history or the hold."""
        self._set(frameRate=frameRate)

    def getMaxViews(self) -> int:
        return int(self._get("maxViews"))

    def setMaxViews(self, n: int) -> None:
        """How many earlier views are kept for a camera that returns to them, 0 to 64."""
        self._set(maxViews=n)

    def getThreads(self) -> int:
        return int(self._get("threads"))

    def setThreads(self, threads: int) -> None:
        """Threads for one frame. 0 chooses, within the CPU affinity and cv2.setNumThreads."""
        self._set(threads=threads)

    def getInstructionSet(self) -> str:
        names = {code: name for name, code in _core.instruction_set_codes().items()}
        return names.get(self._fields()["isa"], instruction_sets()[0])

    def setInstructionSet(self, name: str) -> None:
        """Forces one of `otd.instruction_sets()`. All give the same masks."""
        code = _settings.parse_choice("the instruction set", name, _core.instruction_set_codes())
        self._configure({"isa": code})

    def getRank(self) -> int:
        return int(self._get("rank"))

    def getDownscale(self) -> int:
        return int(self._get("downscale"))

    def getPixelFormat(self) -> str | None:
        names = {code: name for name, code in _core.PIXEL_FORMATS.items()}
        return names[self._fields()["pixel_format"]]

    # ---- Saving and loading ----

    def save(self, filename: _model_file.Path) -> None:
        """Writes the whole model. If that fails or is killed, an earlier file stays as it was."""
        _model_file.write(filename, self._serialize())

    @classmethod
    def load(cls: type[_Subtractor], filename: _model_file.Path) -> _Subtractor:
        """A new subtractor that resumes from the saved model.

        Raises ValueError for a file that is no model, or is truncated, altered or too new.
        """
        subtractor = _blank(cls)
        try:
            subtractor._deserialize(_model_file.read(filename))
        except ValueError as error:
            raise create_value_error(f"cannot load {os.fsdecode(filename)!r}: {error}") from None
        return subtractor

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self),), (self._serialize(), self.getThreads(), vars(self))

    def __setstate__(self, state: tuple[bytes, int, dict[str, Any]]) -> None:
        saved, threads, attributes = state
        self._deserialize(saved)
        self.setThreads(threads)
        vars(self).update(attributes)

    # ---- Compatibility with cv2.BackgroundSubtractorMOG2 ----

    def write(self, fs: Any, name: str | None = None) -> None:
        """Writes the settings, not the model, into a cv2.FileStorage, as MOG2 does."""
        _settings.write(self._fields(), fs, name)

    def read(self, fn: Any) -> None:
        """Takes the settings from a cv2.FileNode that otd or MOG2 wrote."""
        self._configure(_settings.read(fn))

    def getDefaultName(self) -> str:
        return "BackgroundSubtractor_MOG2"

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Satisfies isinstance(x, cv2.BackgroundSubtractor). A real subclass of that crashes."""
        mog2 = get_opencv_attribute("BackgroundSubtractorMOG2")
        reports_mog2 = type(self) is BackgroundSubtractorOTD and isinstance(mog2, type)
        return mog2 if reports_mog2 else type(self)

    def __dir__(self) -> list[str]:
        return [*dir(type(self)), *vars(self)]  # the default would list those of __class__


# A class, unlike a function, does not bind `self` where a program stores it as a class attribute.
createBackgroundSubtractorOTD = BackgroundSubtractorOTD


def patch_opencv() -> None:
    """Makes cv2.createBackgroundSubtractorMOG2 build a BackgroundSubtractorOTD.

    Call it before importing the program, which may keep a reference to the factory.
    """
    import cv2

    cv2.createBackgroundSubtractorMOG2 = createBackgroundSubtractorOTD  # type: ignore[assignment]


def instruction_sets() -> tuple[str, ...]:
    """The instruction sets that run on this machine. The first is the default."""
    return tuple(_core.instruction_set_codes())


def _blank(cls: type[_Subtractor]) -> _Subtractor:
    """Allocates without __init__. Saved pickles refer to this function by name."""
    return cls.__new__(cls)


def _to_image_array(image: Any, name: str) -> _frames.Array:
    array = _frames.to_array(image, name)
    if array.size == 0:
        raise create_value_error(f"{name} must have pixels, not the shape {array.shape}")
    return array
