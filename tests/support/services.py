"""Servers on the loopback interface, for the tests and for bench/unattended.py."""

import json
import os
import queue
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av

HOST = "127.0.0.1"
TIMEOUT_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {TIMEOUT_SECONDS} s"
        time.sleep(0.02)
    return value


def find_program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def find_free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def run_process(command, **options):
    """The process is killed on exit."""
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def _run_server(program, arguments, config, port):
    def is_listening():
        assert process.poll() is None, f"{program} exited: {log.read_text()}"
        with socket.socket() as connection:
            return connection.connect_ex((HOST, port)) == 0

    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "config.yml")).write_text(config)
        command, log = [find_program(program) or program, *arguments, path], Path(directory, "log")
        with (
            log.open("w") as file,
            run_process(command, cwd=directory, stdout=file, stderr=file) as process,
        ):
            wait_until(is_listening)
            yield


def run_mosquitto(port):
    config = f"listener {port} {HOST}\nallow_anonymous true\n"
    return _run_server("mosquitto", ["-c"], config, port)


def run_mediamtx(port):
    config = {
        "rtspAddress": f"{HOST}:{port}",
        "rtspTransports": ["tcp"],
        "paths": {"all_others": {}},
    }
    config |= dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False)
    return _run_server("mediamtx", [], json.dumps(config), port)


@contextmanager
def serve_in_thread(server):
    server.daemon_threads, server.block_on_close = True, False
    with server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def run_webhook(port, statuses=()):
    """Yield a queue of (arrival time, message, headers). The first requests get `statuses`."""
    received, statuses = queue.Queue(), iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if (status := next(statuses, 204)) == 204:
                received.put((time.monotonic(), json.loads(body), self.headers))
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with serve_in_thread(ThreadingHTTPServer((HOST, port), Handler)):
        yield received


@contextmanager
def subscribe_mqtt(port):
    """Yield a list of (arrival time, topic, payload), which grows."""
    from paho.mqtt import client as mqtt

    received, subscribed = [], threading.Event()
    client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    client.on_connect = lambda *_: client.subscribe("#", qos=1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, m: received.append((time.monotonic(), m.topic, m.payload))
    client.connect(HOST, port)
    client.loop_start()
    try:
        wait_until(subscribed.is_set)
        yield received
    finally:
        client.disconnect()
        client.loop_stop()


@contextmanager
def serve_stream(create_chunks, path="camera"):
    """Yield the URL of a live MPEG-TS stream. A connection gets `create_chunks()`, then idles."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.recv(4096)
                self.request.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: video/mp2t\r\n\r\n")
                for chunk in create_chunks():
                    self.request.sendall(chunk)
                self.request.recv(1)  # until the client disconnects

    os.environ["no_proxy"] = HOST
    with serve_in_thread(socketserver.ThreadingTCPServer((HOST, 0), Handler)) as server:
        yield f"http://{HOST}:{server.server_address[1]}/{path}"


@contextmanager
def publish_rtsp(url, size, get_frame):
    """Publish H.264 at 25 frames a second, in real time. `get_frame()` returns a BGR image."""
    stopped = threading.Event()

    def publish():
        start, index = time.monotonic(), 0
        while not stopped.wait(start + index / 25 - time.monotonic()):
            frame = av.VideoFrame.from_ndarray(get_frame(), "bgr24")
            frame.pts, index = index, index + 1
            container.mux(stream.encode(frame))

    with av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}) as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "25"}
        stream = container.add_stream("libx264", 25, options, width=size[0], height=size[1])
        container.start_encoding()
        thread = threading.Thread(target=publish)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
