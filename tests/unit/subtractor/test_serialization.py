"""save, load, pickle and copy. The offsets are those of docs/reference/model-format.md."""

import copy
import os
import pickle
import stat
import struct
import tracemalloc
import weakref
import zlib

import numpy as np
import pytest

import otd
from bench.common.frame_formats import TYPES, to_yuv
from otd.subtractor._core import HEADER_SIZE
from tests.support.subtractors import (
    Camera,
    compute_masks,
    create_subtractor,
    get_state,
    run_python,
)

load = otd.BackgroundSubtractorOTD.load
requires_posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX files and limits")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "caméra 1.otd"


@pytest.fixture(params=["file", "pickle", "deepcopy", "copy"])
def duplicate(request, path):
    return {
        "file": lambda subtractor: subtractor.save(path) or load(path),
        "pickle": lambda subtractor: pickle.loads(pickle.dumps(subtractor)),
        "deepcopy": copy.deepcopy,
        "copy": copy.copy,
    }[request.param]


def render_varied_frames(camera):
    """An object passes and stops, while the light changes and the camera shifts."""
    frames = camera.render_frames(12, 12) + [camera.render_square(40) for _ in range(30)]
    frames[30:] = [(frame * 0.8).astype(np.uint8) for frame in frames[30:]]
    frames[40:] = [np.roll(frame, 2, axis=1) for frame in frames[40:]]
    return frames + camera.render_frames(5, 10)


CONVERTERS = {
    "bgr": lambda frame: frame,
    "grey": lambda frame: frame[..., 1],
    "thermal": TYPES["uint16, thermal"],
    "float64": TYPES["float64"],
    "NV12": lambda frame: to_yuv(frame, "NV12"),
}


@pytest.mark.parametrize("kind", CONVERTERS)
def test_copy_made_at_any_frame_continues_identically(duplicate, kind):
    frames = list(map(CONVERTERS[kind], render_varied_frames(Camera((94, 70)))))
    subtractor = create_subtractor(15, 20, rank=3, pixelFormat=kind if kind == "NV12" else None)
    subtractor.setROI(np.tri(35, 47, 20))
    subtractor.setShadowValue(9)
    expected = compute_masks(copy.deepcopy(subtractor), frames)
    assert expected.any()
    for index, frame in enumerate(frames):
        if index % 11 < 2:
            later = compute_masks(duplicate(subtractor), frames[index:])
            assert np.array_equal(later, expected[index:]), index
        assert np.array_equal(subtractor.apply(frame), expected[index])
    restored = duplicate(subtractor)
    assert restored.getFrameType() == frames[0].dtype
    assert np.array_equal(restored.getBackgroundImage(), subtractor.getBackgroundImage())
    assert get_state(restored) == get_state(subtractor)


class NamedSubtractor(otd.BackgroundSubtractorOTD):
    def __init__(self, name):
        super().__init__(threads=3)
        self.name = name


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_keeps_subclass_attributes_and_threads(protocol):
    restored = pickle.loads(pickle.dumps(NamedSubtractor("gate"), protocol))
    assert (restored.__class__, restored.name, restored.getThreads()) == (
        NamedSubtractor,
        "gate",
        3,
    )


def test_weak_reference():
    subtractor = create_subtractor()
    reference = weakref.ref(subtractor)
    assert reference() is subtractor
    del subtractor
    assert reference() is None


def test_save_accepts_any_path_type_and_writes_one_file(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    subtractor = Camera().create_trained_subtractor(3)
    for name in (path, str(path), os.fsencode(path), path.name):
        subtractor.save(filename=name)
        assert get_state(load(name)) == get_state(subtractor)
    assert list(path.parent.iterdir()) == [path]


def test_invalid_paths_raise(path):
    with pytest.raises(FileNotFoundError, match="model"):
        create_subtractor().save(path / "model")
    with pytest.raises(OSError, match="not a regular, writable file"):
        create_subtractor().save(path.parent)
    with pytest.raises(FileNotFoundError):
        load(path)


@requires_posix
def test_save_keeps_links_and_permissions(path):
    create_subtractor().save(path)
    path.chmod(0o640)
    (link := path.with_name("latest")).symlink_to(path)
    Camera().create_trained_subtractor(1).save(link)
    assert link.is_symlink() and not load(path).empty()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@requires_posix
@pytest.mark.parametrize("killed", [False, True], ids=["disk full", "killed"])
def test_failed_save_leaves_the_earlier_file(path, killed):
    create_subtractor(history=7).save(path)
    # Writing past this limit fails as on a full disk, or kills the process halfway.
    code = f"""
        import resource, signal
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
        subtractor = Camera().create_trained_subtractor(1)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        subtractor.save(sys.argv[1])
    """
    result = run_python(code, path)
    assert result.returncode < 0 if killed else "OSError" in result.stderr
    assert len(list(path.parent.iterdir())) == 1 + killed
    assert load(path).getHistory() == 7


def serialize_small_model(kind="bgr"):
    subtractor = create_subtractor(rank=2, pixelFormat=kind if kind == "NV12" else None)
    subtractor.setROI(np.tri(6, 8, 4))
    compute_masks(subtractor, map(CONVERTERS[kind], Camera((64, 48)).render_frames(4, 4)))
    return get_state(subtractor)


@pytest.mark.parametrize(
    "content", [b"", b"%YAML:1.0\n---\n" * 30, pickle.dumps(print), bytes(4000)], ids=len
)
def test_other_files_are_rejected(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=path.name):
        load(path)


def test_truncated_or_altered_files_are_rejected(path):
    saved, rng = serialize_small_model(), np.random.default_rng(0)
    for position in (*range(200), *rng.integers(len(saved), size=200), len(saved) - 1):
        altered = bytearray(saved)
        altered[position] ^= 1 << rng.integers(8)
        for content in (altered, saved[:position], saved + saved[position:]):
            path.write_bytes(content)
            with pytest.raises(ValueError, match=r"truncated|altered|newer"):
                load(path)


def test_large_file_is_rejected_without_reading_it(path):
    for start in (serialize_small_model(), b"a video"):
        path.write_bytes(start)
        os.truncate(path, 2**26)
        tracemalloc.start()
        with pytest.raises(ValueError, match="altered"):
            load(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 2**21


def update_checksums(saved):
    """Returns `saved` with both CRC-32s recomputed."""
    saved = bytearray(saved)
    for end in (HEADER_SIZE - 4, len(saved) - 4):
        struct.pack_into("<I", saved, end, zlib.crc32(saved[:end]))
    return bytes(saved)


def test_checksums_are_as_documented():
    assert update_checksums(serialize_small_model()) == serialize_small_model()


def test_newer_format_version_is_reported(path):
    saved = bytearray(serialize_small_model())
    saved[8] += 1  # the version
    path.write_bytes(update_checksums(saved))
    with pytest.raises(ValueError, match="newer release"):
        load(path)


BOUNDARY_VALUES = [
    *(
        struct.pack("<i", n)
        for n in (0, 1, 2, 3, 5, 8, 33, 255, 32768, 2**31 - 1, -1, -8, -(2**31))
    ),
    *(struct.pack("<f", x) for x in (np.nan, np.inf, -1, 1e-44, 1e-20, 1e7, 9e14, -9e14, 3e38)),
]


def generate_mutants(saved, rng, count):
    """Each header field at each boundary value, then random corruption, with valid checksums."""
    for offset in range(0, HEADER_SIZE, 4):
        yield from (
            update_checksums(saved[:offset] + value + saved[offset + 4 :])
            for value in BOUNDARY_VALUES
        )
    for _ in range(count):
        mutant = bytearray(saved)
        for _ in range(rng.integers(1, 4)):
            offset = 4 * rng.integers(rng.choice([HEADER_SIZE + 64, len(saved)]) // 4)
            word = (
                BOUNDARY_VALUES[rng.integers(len(BOUNDARY_VALUES))]
                if rng.random() < 0.7
                else rng.bytes(4)
            )
            run = (word * rng.choice([1, 1, 30, 500]))[: len(saved) - offset]
            mutant[offset : offset + len(run)] = run
        yield update_checksums(mutant)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["bgr", "thermal", "float64", "NV12"])
def test_fuzzed_files_are_rejected_or_usable(kind):
    """OTD_FUZZ_ROUNDS sets the number of random mutants. Raise it on a build with sanitizers."""
    rounds = int(os.environ.get("OTD_FUZZ_ROUNDS", 500))
    image, loaded_count, rejected_count = Camera((64, 48)).render_square(9), 0, 0
    for mutant in generate_mutants(serialize_small_model(kind), np.random.default_rng(0), rounds):
        subtractor = create_subtractor()
        try:
            subtractor._deserialize(mutant)
        except ValueError:
            rejected_count += 1
            continue
        loaded_count += 1
        background = subtractor.getBackgroundImage()
        assert np.isfinite(background).all()
        frame = CONVERTERS[kind](image)
        if (frame.shape, frame.dtype) != (background.shape, background.dtype):
            frame = background
        assert len(np.unique(compute_masks(subtractor, [frame, background, frame]))) <= 3
    assert min(loaded_count, rejected_count) > 100
