"""Decides which requests may see the page."""

from __future__ import annotations

import ipaddress
import re
import secrets
import socket

from aiohttp import web
from aiohttp.typedefs import Handler


class AccessGuard:
    """Every path starts with a random token. `host` is the name that `listener` is bound to."""

    def __init__(self, host: str, listener: socket.socket) -> None:
        self.token = secrets.token_hex(16)
        address, port = listener.getsockname()[:2]
        self.is_private = ipaddress.ip_address(address).is_loopback
        self._host_names = {host.lower(), "localhost"}
        if not self.is_private:
            machine_name = socket.gethostname().lower()
            self._host_names |= {machine_name, f"{machine_name}.local"}
            host = machine_name if ipaddress.ip_address(address).is_unspecified else host
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{port}/{self.token}/"

    @web.middleware
    async def check_request(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # The port is not checked, since an SSH tunnel may change it.
        host = request.headers.get("Host", "")
        host_name = re.sub(r":\d+$", "", host).strip("[]").lower()
        local_address = request.get_extra_info("sockname", [None])[0]
        if host_name not in self._host_names and host_name != local_address:
            raise web.HTTPForbidden(text="The Host header does not name this server.")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="Requests from another Origin are refused.")
        token = request.path[1:].partition("/")[0].encode(errors="replace")
        if not secrets.compare_digest(token, self.token.encode()):
            raise web.HTTPForbidden(text="The token is wrong. Open the URL that otd view printed.")
        return await handler(request)
