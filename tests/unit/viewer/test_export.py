"""The exported command and file must parse to the configuration that they came from."""

import shlex
from argparse import ArgumentParser
from pathlib import Path

import pytest

from otd.cli import detect_options
from otd.cli.export import export_config


def parse_config(*arguments):
    detect_options.add_arguments(parser := ArgumentParser())
    (options,) = detect_options.resolve_options(parser.parse_args(arguments))
    (config,) = detect_options.create_job_configs(options)
    return config


@pytest.mark.parametrize(
    "arguments",
    [
        "0",
        """'my $file.mp4' --zone="-a 'b'=c=0.1,0.2,0.3,0.4" --line='"\\=5,6,70,80' --name=-é""",
        "a.mp4 --roi=1,2,30,40 --roi={name}.png --no-shadows --two-pass --hold=1:30 --downscale=2",
        "a.mp4 --start=1.5 --end=1:00:00 --every=2 --fps=12.5 --reconnect=0 --gap=0.00001",
        "a.mp4 --clips=clips --padding=0 --max-storage=1.5GB --model=a.otd --overwrite --insecure",
    ],
)
def test_export_round_trips(arguments):
    expected = parse_config(*shlex.split(arguments))
    exports = export_config(expected)
    Path("otd.toml").write_text(exports["toml"], "utf-8")
    assert parse_config("--config=otd.toml") == expected
    assert parse_config(*shlex.split(exports["command"].replace("\\\n", ""))[2:]) == expected
    assert exports["omitted"] == []
