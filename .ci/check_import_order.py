"""Import otd, NumPy, SciPy and cv2 in every order: all work, and the others keep their threads."""

import itertools
import json
import os
import subprocess
import sys

OTHER_MODULES = ("numpy", "scipy.linalg", "cv2")

PROBE = """
import importlib, json, os, sys

for name in sys.argv[1:]:
    importlib.import_module(name)
import cv2, numpy, scipy.linalg, threadpoolctl

assert numpy.allclose(scipy.linalg.inv(numpy.eye(3)) @ numpy.ones(3), 1)
if "otd" in sys.modules:
    subtractor = sys.modules["otd"].createBackgroundSubtractorOTD(threads=1)
    for level in range(5):
        subtractor.apply(numpy.full((48, 64, 3), level, numpy.uint8))
print(json.dumps({
    "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
    "cv2": cv2.getNumThreads(),
    "running": len(os.listdir("/proc/self/task")),
    "variable": os.environ.get("OPENBLAS_NUM_THREADS"),
}))
"""


def measure_threads(order: tuple[str, ...]) -> dict:
    return json.loads(subprocess.check_output([sys.executable, "-I", "-c", PROBE, *order]))


os.environ.pop("OPENBLAS_NUM_THREADS", None)
expected = measure_threads(OTHER_MODULES)
for order in itertools.permutations(("otd", *OTHER_MODULES)):
    actual = measure_threads(order)
    [otd_library] = set(actual["pools"]) - set(expected["pools"])
    assert actual["pools"].pop(otd_library) == 1, f"{order}: {otd_library} has a pool"
    assert actual == expected, f"{order}: {actual}, but {expected} without otd"
print(f"in every order, the others keep their threads: {list(expected['pools'].values())}")
