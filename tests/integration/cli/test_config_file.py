"""--config and --model."""

from argparse import ArgumentParser
from pathlib import Path

import pytest

import otd
from otd.cli.config_file import format_config_file, get_option_values
from otd.cli.detect_options import add_arguments, create_job_configs, resolve_options
from tests.support.commands import assert_rejected, detect_json_events, run_detect, run_otd
from tests.support.media_files import render_crossing
from tests.support.recordings import encode_video

FRAMES = list(render_crossing(45)[0])


def read_job_configs(text, *arguments):
    Path("otd.toml").write_text(text, "utf-8")
    add_arguments(parser := ArgumentParser())
    cameras = resolve_options(parser.parse_args(["--config", "otd.toml", *arguments]))
    return [config for options in cameras for config in create_job_configs(options)]


def test_command_line_overrides_a_camera_which_overrides_the_top_level():
    text = """gap = 3\nmin-area = 50\npadding = "0:05"\nshadows = false
    [[camera]]\nsource = 0\ngap = 4\nmin_area = 60\nzone = "door=0,0,0.5,1"
    [[camera]]\nsource = "b.mp4"\nname = "yard"
    """
    first, second = read_job_configs(text, "--min-area", "70")
    assert (first.address, first.detector.gap, first.detector.min_area) == ("0", 4, 70)
    assert first.detector.zones == (otd.Zone("door", (0, 0, 0.5, 1)),)
    assert (second.name, second.detector.gap, second.detector.zones) == ("yard", 3, ())
    assert (second.outputs.padding, second.detector.shadows) == (5, False)


def test_detector_config_survives_a_round_trip():
    config = otd.DetectorConfig(
        zones=[otd.Zone('a="é"\\\n\x7f😀', [(0.1, 0.2), (1 / 3, 0), (1, 1)])],
        lines=[otd.Line("gate", (5, 0), (5.5, 99))],
        roi=[(0, 0, 40, 30), Path("roi.png")],
        **{"var_threshold": 22.5, "hold": 3.0, "min_area": 40, "shadows": False},
    )
    (job,) = read_job_configs(format_config_file({"source": "a.mp4"} | get_option_values(config)))
    assert job.detector == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('webhok = "http://host/secret"', "unknown key webhok; did you mean webhook?"),
        ('[[camera]]\nsource = "a.mp4"\ncolour = 1', "unknown key colour"),
        ("[[camera]]\ngap = 1", "needs a source"),
        ('overwrite = "no"', "overwrite: expected true or false"),
        ('every = "http://host/secret"', "every: invalid value"),
        ('source = "rtsp://host/secret', "otd.toml: "),
    ],
)
def test_errors_name_the_key_and_no_secret(text, cause):
    Path("otd.toml").write_text(text)
    assert_rejected(result := run_otd("detect", "--config", "otd.toml"), cause)
    assert "secret" not in result.stderr


def test_model_is_created_and_then_loaded():
    """The second video starts with an object in view, which a new model would learn."""
    run_detect(encode_video("a.mp4", FRAMES[:20]), "--model", "models/m.otd")
    first = Path("models/m.otd").read_bytes()
    (event,) = detect_json_events(encode_video("b.mp4", FRAMES[20:]), "--model", "models/m.otd")
    assert event["first_frame"] == 1
    assert Path("models/m.otd").read_bytes() != first
