"""Test an installed otd with nothing but NumPy. Every wheel must pass this once it is built."""

import importlib.metadata
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np
from compare_platforms import generate_clip

import otd

FRAMES, TRUTH = generate_clip()


def compute_masks(instruction_set: str, threads: int) -> np.ndarray:
    subtractor = otd.createBackgroundSubtractorOTD(threads=threads)
    subtractor.setInstructionSet(instruction_set)
    return np.array([subtractor.apply(frame) for frame in FRAMES])


def check_contents() -> None:
    package = Path(otd.__file__).parent
    assert package.parent.samefile(sysconfig.get_path("platlib")), f"{package} is not installed"
    for name in ("py.typed", "_core.pyi", "_decomposition.pyi", "LICENSE-*OpenBLAS.txt"):
        assert list(package.rglob(name)), f"{name} is missing"
    assert (package / "viewer/static/index.html").exists(), "the page of otd view is missing"
    libraries = [*package.glob("*openblas*"), *package.parent.glob("otd.libs/*openblas*")]
    assert any(path.stat().st_size > 1e6 for path in libraries), "OpenBLAS is missing"
    required = [line for line in importlib.metadata.requires("otd") if "extra ==" not in line]
    assert not any("opencv" in line or "openblas" in line for line in required), required


def check_subtractor() -> None:
    expected = compute_masks("scalar", threads=1)
    found = expected == 255
    f_measure = 2 * (found & TRUTH).sum() / (found.sum() + TRUTH.sum())
    assert f_measure > 0.8, f_measure
    for name in otd.instruction_sets():
        assert np.array_equal(compute_masks(name, threads=3), expected), (
            f"{name} differs from scalar"
        )


def check_saving() -> None:
    subtractor = otd.createBackgroundSubtractorOTD()
    for frame in FRAMES[:-1]:
        subtractor.apply(frame)
    with tempfile.TemporaryDirectory() as directory:
        subtractor.save(Path(directory, "model.otd"))
        copy = otd.BackgroundSubtractorOTD.load(Path(directory, "model.otd"))
    assert np.array_equal(copy.apply(FRAMES[-1]), subtractor.apply(FRAMES[-1]))


def check_decomposition() -> None:
    rng = np.random.default_rng(0)
    tensor = np.einsum("i,j,k->ijk", *(rng.uniform(1, 2, n) for n in (20, 20, 60)))
    low_rank, _ = otd.decompose(tensor, rank=2)
    error = np.linalg.norm(low_rank - tensor) / np.linalg.norm(tensor)
    assert error < 0.1, error


def check_command() -> None:
    command = Path(sysconfig.get_path("scripts"), "otd")
    assert "OpenBLAS" in subprocess.check_output([command, "--version"], text=True)


check_contents()
check_subtractor()
check_saving()
check_decomposition()
check_command()
if sysconfig.get_config_var("Py_GIL_DISABLED"):
    assert not sys._is_gil_enabled(), "importing otd switched the GIL on"
print(f"otd {otd.__version__} works on {', '.join(otd.instruction_sets())}, NumPy {np.__version__}")
