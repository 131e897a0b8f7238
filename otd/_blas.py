"""Loads the extensions, with their OpenBLAS on one thread. The package imports this first.

OpenBLAS reads its thread count from the environment once, as it loads, and starts its pool.
Our matrices are too small to gain from one. The variable is set only during the import,
so the copies inside NumPy, SciPy and OpenCV keep their threads.
"""

import importlib
import os

import numpy  # noqa: F401  (its own OpenBLAS must load before the variable changes)

_THREADS_VARIABLE = "OPENBLAS_NUM_THREADS"


def _load_on_one_thread(*extensions: str) -> None:
    previous = os.environ.get(_THREADS_VARIABLE)
    os.environ[_THREADS_VARIABLE] = "1"
    try:
        for extension in extensions:
            importlib.import_module(extension)
    except ModuleNotFoundError as error:
        directory = os.path.dirname(os.path.dirname(__file__))
        raise ImportError(
            f"the otd in {directory} is not compiled for this Python: run `pip install -e .` "
            "there, or start Python in another directory to use an installed otd"
        ) from error
    finally:
        if previous is None:
            del os.environ[_THREADS_VARIABLE]
        else:
            os.environ[_THREADS_VARIABLE] = previous


# Windows finds OpenBLAS beside the first, and has it loaded by the time of the second.
_load_on_one_thread("otd._decomposition", "otd.subtractor._core")
