"""Compare masks and saved models between machines, through a directory that both can read.

compare_platforms.py DIRECTORY, then any of these in turn:
    make VIDEO      write the frames: the start of the video, or generated ones if it is ""
    record NAME     write this machine's masks, and its model at half time
    replay NAME     check this machine against that record
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import otd
from otd.evaluation.scenes import Camera

MIN_AGREEMENT = 0.999
VIDEO_FRAMES = 300


def generate_clip() -> tuple[np.ndarray, np.ndarray]:
    """Frames in which a square crosses a street while the light fades, and where the square is."""
    camera = Camera((322, 242), side=48, top=100)  # no whole number of vectors
    pairs = [
        camera.render_frame(4 * (t - 20) if t >= 20 else None, gain=1 - t / 400) for t in range(80)
    ]
    frames, truths = zip(*pairs, strict=True)
    return np.array(frames), np.array(truths) > 0


def write_frames(directory: Path, video: str) -> None:
    if video:
        import cv2

        capture = cv2.VideoCapture(video)
        frames = np.array([capture.read()[1] for _ in range(VIDEO_FRAMES)], np.uint8)
    else:
        frames, _ = generate_clip()
    np.save(directory / "frames.npy", frames)


def generate_formats(directory: Path) -> Iterator[tuple[str, dict[str, str], np.ndarray]]:
    """The clip for each kind of kernel: its name, the factory's options and its frames."""
    bgr = np.load(directory / "frames.npy")
    grey = bgr[..., 1]
    chroma = bgr[:, ::2, ::2, ::2].reshape(len(bgr), -1, bgr.shape[2])  # blue and red as U and V
    yield "BGR", {}, bgr
    yield "grey", {}, grey.copy()
    yield "uint16", {}, grey.astype(np.uint16) * 257
    yield "float32", {}, grey.astype(np.float32) / 255
    yield "NV12", {"pixelFormat": "NV12"}, np.concatenate([grey, chroma], axis=1)


def compute_masks(subtractor: otd.BackgroundSubtractorOTD, frames: np.ndarray) -> np.ndarray:
    return np.array([subtractor.apply(frame) for frame in frames])


def record_masks(directory: Path, name: str) -> None:
    for format_name, options, frames in generate_formats(directory):
        subtractor = otd.createBackgroundSubtractorOTD(**options)
        early = compute_masks(subtractor, frames[: len(frames) // 2])
        subtractor.save(directory / f"{name}-{format_name}.otd")
        late = compute_masks(subtractor, frames[len(early) :])
        masks = np.concatenate([early, late])
        assert masks.astype(bool).mean() > 5 * (1 - MIN_AGREEMENT), "empty masks would agree"
        np.save(directory / f"{name}-{format_name}.npy", masks)


def compare_masks(directory: Path, name: str) -> None:
    for format_name, options, frames in generate_formats(directory):
        expected, half = np.load(directory / f"{name}-{format_name}.npy"), len(frames) // 2
        fresh = otd.createBackgroundSubtractorOTD(**options)
        loaded = otd.BackgroundSubtractorOTD.load(directory / f"{name}-{format_name}.otd")
        from_start = np.mean(compute_masks(fresh, frames) == expected)
        from_model = np.mean(compute_masks(loaded, frames[half:]) == expected[half:])
        print(
            f"{format_name} on {fresh.getInstructionSet()} agrees with {name} on {from_start:.4%} "
            f"of pixels, and on {from_model:.4%} from its saved model"
        )
        assert min(from_start, from_model) >= MIN_AGREEMENT


if __name__ == "__main__":
    directory, *steps = sys.argv[1:]
    actions = {"make": write_frames, "record": record_masks, "replay": compare_masks}
    for action, argument in zip(steps[::2], steps[1::2], strict=True):
        actions[action](Path(directory), argument)
