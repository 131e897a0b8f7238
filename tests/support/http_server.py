"""HTTP and RTSP servers on the loopback interface, with or without TLS."""

import socketserver
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler


class Handler(BaseHTTPRequestHandler):
    """`server.respond(path)` returns a status, a body, an iterator of chunks, or a redirect."""

    def do_GET(self):
        response = self.server.respond(self.path)
        if isinstance(response, int):
            self.send_error(response)
            return
        self.send_response(302 if isinstance(response, str) else 200)
        if isinstance(response, str):
            self.send_header("Location", response)
            response = b""
        if isinstance(response, bytes):
            self.send_header("Content-Length", len(response))
            response = [response]
        self.end_headers()
        for chunk in response:
            self.wfile.write(chunk)

    def parse_request(self):
        if b" RTSP/1.0" not in self.raw_requestline:
            return super().parse_request()
        self.wfile.write(b"RTSP/1.0 404 Not Found\r\nCSeq: 1\r\n\r\n")
        return False

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def handle_error(self, *_):
        """Clients disconnect early, and reject the certificate."""


@contextmanager
def serve(respond, certificate=None):
    """Yield the host and port. `certificate` is a PEM file, with its key in key.pem beside it."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.respond = respond
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_name("key.pem"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
