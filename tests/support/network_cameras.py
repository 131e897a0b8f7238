"""Network cameras on the loopback interface, with basic authentication."""

import base64
import re
import socketserver
import struct
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler

PASSWORD = "hunter2"
LOGIN = "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()
SDP = """v=0
o=- 0 0 IN IP4 127.0.0.1
s=camera
t=0 0
m=video 0 RTP/AVP 96
a=rtpmap:96 H264/90000
a=fmtp:96 packetization-mode=1
a=control:video
m=audio 0 RTP/AVP 8
a=control:sound
""".replace("\n", "\r\n")


class CameraHandler(BaseHTTPRequestHandler):
    """Each connection sends the next frame list of `server.sessions`, and then closes.

    With `server.stalls`, the last one stays open. A session of None gets status 503.
    """

    def parse_request(self):
        self.raw_requestline = self.raw_requestline.replace(b"RTSP/1.0", b"HTTP/1.1")
        return super().parse_request()

    def send_reply(self, status, body="", **fields):
        is_rtsp = "CSeq" in self.headers
        if is_rtsp:
            fields |= {"CSeq": self.headers["CSeq"], "Content-Length": len(body)}
        lines = [f"{'RTSP' if is_rtsp else 'HTTP'}/1.0 {status} -"]
        lines += [f"{name.replace('_', '-')}: {value}" for name, value in fields.items()]
        self.wfile.write("\r\n".join([*lines, "", body]).encode())
        self.close_connection = not is_rtsp

    def open_session(self):
        if self.headers["Authorization"] != LOGIN:
            self.send_reply(401, WWW_Authenticate='Basic realm="camera"')
            return False
        self.frames = self.server.sessions.pop(0) if self.server.sessions else None
        if self.frames is None:
            self.send_reply(503)
        return self.frames is not None

    def send_frames(self, send):
        with suppress(OSError):  # the client has disconnected
            for index, frame in enumerate(self.frames):
                send(index, frame)
                time.sleep(self.server.period)
            if self.server.stalls and not self.server.sessions:
                self.server.done.wait()
        self.close_connection = True

    def do_GET(self):
        """Motion JPEG, which has no timestamps."""

        def send(_, jpeg):
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(header.encode() + jpeg + b"\r\n")

        if self.open_session():
            self.send_reply(200, Content_Type="multipart/x-mixed-replace; boundary=frame")
            self.send_frames(send)

    def do_OPTIONS(self):
        self.send_reply(200, Public="DESCRIBE, SETUP, PLAY")

    def do_DESCRIBE(self):
        if self.open_session():
            self.send_reply(200, SDP, Content_Type="application/sdp")

    def do_SETUP(self):
        self.send_reply(200, Transport=self.headers["Transport"], Session=1)

    def do_PLAY(self):
        """H.264 at 25 frames per second and A-law silence, as RTP within the connection."""
        counts = {0: 0, 2: 0}

        def send_rtp(channel, payload_type, timestamp, payload):
            counts[channel] += 1
            packet = (
                struct.pack(">BBHII", 0x80, payload_type, counts[channel], timestamp, channel)
                + payload
            )
            self.wfile.write(struct.pack(">cBH", b"$", channel, len(packet)) + packet)

        def send(index, frame):
            *units, last = re.split(b"\0?\0\0\1", frame)[1:]
            for unit in units:
                send_rtp(0, 96, 77_000 + 3600 * index, unit)
            send_rtp(0, 96 | 0x80, 77_000 + 3600 * index, last)
            send_rtp(2, 8, 5000 + 320 * index, b"\xd5" * 320)

        self.send_reply(200, Session=1)
        self.send_frames(send)
        with suppress(OSError):  # closing with unread bytes would discard what is still on its way
            self.connection.shutdown(1)
            self.rfile.read()

    def log_message(self, *_):
        pass


@contextmanager
def serve_camera(*sessions, period=0, stalls=False):
    """Yields "host:port". `period` is the delay between frames, in seconds."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), CameraHandler) as server:
        server.sessions, server.period, server.stalls = list(sessions), period, stalls
        server.done, server.daemon_threads = threading.Event(), True
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.done.set()
            server.shutdown()
