"""Runs the otd command, and checks its output."""

import json
import subprocess
import sys

OTD = (sys.executable, "-m", "otd")


def run_otd(*arguments, cwd=None, **keywords):
    command = [*OTD, *map(str, arguments)]
    keywords = {"capture_output": True, "text": True, "timeout": 120, **keywords}
    return subprocess.run(command, cwd=cwd, check=False, **keywords)


def run_detect(*arguments, **keywords):
    result = run_otd("detect", *arguments, **keywords)
    assert result.returncode == 0, result.stderr
    return result


def detect_json_events(*arguments, **keywords):
    return json.loads(run_detect(*arguments, "--format", "json", **keywords).stdout)


def get_spans(events):
    return [(event["first_frame"], event["last_frame"]) for event in events]


def read_tree(directory):
    """Maps each path under `directory` to its bytes, or to False if it is no file."""
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


def assert_rejected(result, cause):
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert cause in result.stderr
    assert not result.stdout
