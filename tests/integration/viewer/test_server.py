"""The access rules and the WebSocket of `otd view`."""

import asyncio
import json
import signal
import socket
import subprocess
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

from tests.support.commands import assert_rejected, run_otd
from tests.support.media_files import write_image
from tests.support.services import HOST, TIMEOUT_SECONDS, serve_in_thread
from tests.support.viewer_client import run_viewer

aiohttp = pytest.importorskip("aiohttp")

TRIANGLE = [[0, 0], [1, 0], [1, 1]]


class Client:
    """A synchronous WebSocket client. `state` has the latest value of each key."""

    def __init__(self, url, camera_index=0):
        async def connect():
            self._session = aiohttp.ClientSession()
            self._socket = await self._session.ws_connect(f"{url}cameras/{camera_index}/socket")

        self.state, self.messages, self.acknowledges_frames = {}, [], True
        self._loop = asyncio.new_event_loop()
        self._run = self._loop.run_until_complete
        self._run(connect())
        self.receive_until(lambda state: "frame" in state)

    def close(self):
        self._run(self._session.close())
        self._loop.close()

    def receive_until(self, condition):
        async def receive():
            while not condition(self.state):
                data = (await self._socket.receive()).data
                if isinstance(data, str):
                    self.messages.append(message := json.loads(data))
                    self.state |= message
                elif self.acknowledges_frames:
                    await self._socket.send_json({"type": "frame_drawn"})

        self._run(asyncio.wait_for(receive(), TIMEOUT_SECONDS))

    def run_command(self, command_type, **fields):
        """Return the error message, or None."""
        self._run(self._socket.send_json({"type": command_type, **fields}))
        self.receive_until(lambda state: "reply" in state)
        return self.state.pop("reply")

    def list_frame_numbers(self):
        return [message["frame"]["number"] for message in self.messages if "frame" in message]


@contextmanager
def connect_to_viewer(*arguments, **options):
    with run_viewer(*arguments, **options) as viewer, closing(Client(viewer.url)) as client:
        yield viewer, client


@pytest.fixture(scope="module")
def url(video):
    with run_viewer(video) as viewer:
        yield viewer.url


def get_status(url, path=None, **headers):
    parts = urlsplit(url)
    with closing(HTTPConnection(HOST, parts.port, timeout=TIMEOUT_SECONDS)) as connection:
        connection.request("GET", path or parts.path, headers=headers)
        return connection.getresponse().status


@pytest.mark.parametrize("resource", ["", "static/main.js", "cameras/0/socket"])
def test_each_request_needs_the_token_host_and_origin(url, resource):
    parts = urlsplit(url := url + resource)
    headers = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    headers |= {"Sec-WebSocket-Key": "A" * 22 + "=="}
    request = partial(get_status, url, **headers if "socket" in resource else {})
    assert parts.hostname == "127.0.0.1"
    assert request(Origin=f"http://{parts.netloc}") in (200, 101)
    assert request(Host="localhost:9000") in (200, 101)  # through an SSH tunnel
    assert request(f"/{resource}") == request(f"/{'0' * 32}/{resource}") == 403
    assert request(Host=f"other.invalid:{parts.port}") == 403
    assert request(Origin="http://127.0.0.1:1") == request(Origin="null") == 403


@pytest.mark.parametrize(
    "resource", ["static/../server.py", "cameras/1/socket", "cameras/0/snapshots/0.jpg"]
)
def test_other_paths_are_not_found(url, resource):
    assert get_status(url + resource) == 404


def test_host_option_opens_the_page_behind_a_new_token(video, url):
    with run_viewer(video, "--host=0.0.0.0", stderr=subprocess.PIPE) as viewer:
        parts = urlsplit(viewer.url)
        assert parts.hostname == socket.gethostname().lower()
        assert get_status(viewer.url) == get_status(viewer.url, Host=parts.netloc) == 200
        assert get_status(viewer.url, urlsplit(url).path) == 403
        assert get_status(viewer.url, Host="other.invalid") == 403
        assert b"open to the network" in viewer.stderr.readline()


@pytest.mark.parametrize(
    ("command_type", "fields", "cause"),
    [
        ("set_setting", {"name": "plate", "value": "empty.png"}, "must be one of"),
        ("set_setting", {"name": "min_area", "value": 0}, "min_area must be from 1"),
        ("set_setting", {"name": "hold", "value": "3"}, "hold must be a number"),
        ("set_view", {"view": "other"}, "unknown command"),
        ("set_shapes", {"shapes": "roi.png"}, "must be a list"),
        *(
            ("set_shapes", {"shapes": [{"kind": kind, "name": name, "points": points}]}, cause)
            for kind, name, points, cause in (
                ("region", "a", "roi.png", "points must be a list"),
                ("region", "a", ["roi.png"], "pairs of numbers"),
                ("line", "a", TRIANGLE, "two for a line"),
                ("zone", " ", TRIANGLE, "needs a name"),
                ("zone", "a\nb", TRIANGLE, "control characters"),
                ("zone", "a", [500, 500, 9, 9], "outside the 160x120 frame"),
            )
        ),
    ],
)
def test_invalid_command_changes_nothing(url, command_type, fields, cause):
    with closing(Client(url)) as client:
        expected = client.state["config"]
        assert cause in client.run_command(command_type, **fields)
        assert client.state["config"] == expected


def test_stalled_browser_drops_frames_for_itself_while_the_file_loops(url):
    with closing(Client(url)) as stalled, closing(Client(url)) as client:
        stalled.acknowledges_frames = False
        assert client.run_command("set_paused", is_paused=False) is None
        client.receive_until(lambda _: (numbers := client.list_frame_numbers()) != sorted(numbers))
        client.receive_until(lambda _: len(client.list_frame_numbers()) > 20)
        assert stalled.run_command("set_view", view="mask") is None
        assert len(stalled.list_frame_numbers()) <= 2


def test_setting_and_region_apply_to_the_next_frame(video):
    def count_objects_in_next_frame():
        number = client.state["frame"]["number"] + 1
        client.run_command("step")
        client.receive_until(lambda state: state["frame"]["number"] == number)
        return len(client.state["frame"]["objects"])

    with connect_to_viewer(video) as (_, client):
        client.run_command("set_paused", is_paused=True)
        client.run_command("restart")
        client.run_command("set_view", view="mask")
        client.receive_until(lambda s: (s["frame"]["number"], s["frame"]["view"]) == (1, "mask"))
        assert [count_objects_in_next_frame() for _ in range(29)][-1] > 0
        assert client.run_command("set_setting", name="min_area", value=5000) is None
        assert count_objects_in_next_frame() == 0
        assert client.run_command("set_setting", name="min_area", value=None) is None
        assert count_objects_in_next_frame() > 0
        region = {"kind": "region", "name": "sky", "points": [0, 0, 1, 0.25]}
        assert client.run_command("set_shapes", shapes=[region]) is None
        assert count_objects_in_next_frame() == 0


def test_cameras_of_a_config_file_show_no_secret_and_write_nothing(video):
    handler = partial(SimpleHTTPRequestHandler, directory=video.parent)
    server = ThreadingHTTPServer((HOST, 0), handler)
    address = f"http://admin:hunter2@{HOST}:{server.server_port}/{video.name}?key=hunter2"
    write_image(Path("door.png"), np.full((12, 16), 255, np.uint8))
    Path("otd.toml").write_text(f"""
        events = "events.jsonl"
        webhook = "http://{HOST}:{server.server_port}/hunter2"
        camera = [
            {{name = "door", source = "{address}", roi = "{{name}}.png"}},
            {{name = "yard", source = {json.dumps(str(video))}}},
        ]
    """)
    with (
        serve_in_thread(server),
        connect_to_viewer("--config=otd.toml") as (viewer, door),
        closing(Client(viewer.url, 1)) as yard,
    ):
        zone = {"kind": "zone", "name": "step", "points": [0, 0.5, 1, 0.5]}
        assert door.run_command("set_shapes", shapes=[zone]) is None
        door.receive_until(lambda state: state["activity"]["events"])
        assert door.state["cameras"] == ["door", "yard"]
        assert "hunter2" not in json.dumps(door.messages + yard.messages)
        exports = door.state["config"]["exports"]
        assert exports["omitted"] == ["SOURCE", "--webhook"]
        assert {'roi = ["{name}.png"]', 'events = "events.jsonl"'} < {*exports["toml"].split("\n")}
        assert yard.state["config"]["shapes"] == []
    assert sorted(path.name for path in Path().iterdir()) == ["door.png", "otd.toml"]


def test_live_source_that_ends_keeps_its_page_until_a_signal(video):
    with video.open("rb") as file, connect_to_viewer("-", stdin=file) as (viewer, client):
        client.receive_until(lambda s: s["source"]["has_ended"] and s["frame"]["number"] == 60)
        assert client.state["source"]["is_live"]
        assert client.state["activity"]["events"][0]["start_time"]
        viewer.terminate()
        assert viewer.wait(TIMEOUT_SECONDS) == 128 + signal.SIGTERM


def test_missing_source_and_busy_port_are_rejected(url):
    assert_rejected(run_otd("view", "missing.mp4"), "missing.mp4: no such file")
    port = urlsplit(url).port
    assert_rejected(run_otd("view", f"--port={port}"), f"cannot listen on {HOST}, port {port}")


def test_source_that_fails_ends_the_command(video):
    result = run_otd("view", video, "--zone=far=500,500,9,9")
    assert result.returncode == 1
    assert "zone far: is outside the 160x120 frame" in result.stderr
