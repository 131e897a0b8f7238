import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otd.video.urls import redact_address


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("rtsp://cam:554", "rtsp://cam:554"),
        ("rtsp://admin:p@ss@cam/", "rtsp://cam"),
        ("rtsp://cam:554/live/key", "rtsp://cam:554/***-DIGEST"),
        ("rtsp://[fe80::1]:554/key", "rtsp://[fe80::1]:554/***-DIGEST"),
        ("https://token@cam/live", "https://cam/***-DIGEST"),
        ("http://cam/v.cgi?user=a&psw=x&jwt=y", "http://cam/***-DIGEST"),
        ("http://cam#key", "http://cam/***-DIGEST"),
        ("srt://cam:9000?passphrase=x", "srt://cam:9000/***-DIGEST"),
        ("rtsp://admin:p@ss/w#rd@cam/live", "rtsp://***-DIGEST"),
        ("rtsp://admin:123/@cam/live", "rtsp://***-DIGEST"),
        ("rtsp://admin:password", "rtsp://***-DIGEST"),
        ("http://cam/v?mail=me@home", "http://***-DIGEST"),
        ("rtsp:/admin:x@cam/live", "***"),
        ("rtsp:/cam/key", "***"),
        ("cam:554/key", "***"),
        ("192.168.1.9/key", "***"),
        ("cam/live?psw=x", "***"),
    ],
)
def test_only_scheme_host_and_port_are_shown(address, expected):
    assert re.sub("[0-9a-f]{8}$", "DIGEST", redact_address(address)) == expected


def test_cameras_on_one_host_have_distinct_names():
    resources = ["a", "b", "a?channel=1", "a?channel=2", "a?key=1", "a?key=2"]
    resources += [f"user=a_password=x_channel={number}" for number in (1, 2)]
    assert len({redact_address(f"rtsp://nvr/{resource}") for resource in resources}) == 8


def test_name_is_stable():
    assert redact_address("rtsp://nvr/live") == "rtsp://nvr/***-b82f9d7d"


@pytest.mark.parametrize("template", ["rtsp://admin:{}@nvr/live", "http://nvr/v?pwd={}&channel=1"])
def test_name_does_not_depend_on_the_password(template):
    assert redact_address(template.format("old")) == redact_address(template.format("new"))


@pytest.mark.parametrize(
    "path",
    ["clips/me@home.mp4", r"C:\clips\me@home.mp4", "d:/me@home.mp4", r"\\?\C:\me@home", "who?.mp4"],
)
def test_local_paths_are_unchanged(path):
    assert redact_address(path) == path


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*"Z@:/?#=%&\\ \n", "://", "pwd=", "key="])).map("Z".join))
def test_no_part_of_a_secret_is_shown(secret):
    for template in ("rtsp://admin:Z{}@cam/live", "http://cam/live?a=Z{}", "rtsp://cam/Z{}"):
        assert "Z" not in redact_address(template.format(secret))
