"""Serves the page, its WebSocket and the snapshots."""

from __future__ import annotations

import asyncio
import logging
import socket
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from otd.video.errors import wrap_errors
from otd.viewer.access import AccessGuard
from otd.viewer.connection import Connection
from otd.viewer.session import Session

STATIC_DIRECTORY = Path(__file__).with_name("static")
RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",  # the URL contains the token
    "X-Content-Type-Options": "nosniff",
}
HEARTBEAT_SECONDS = 30
POLL_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Server:
    """Listens from its construction on. A `port` of 0 chooses a free one."""

    def __init__(self, sessions: Sequence[Session], host: str, port: int) -> None:
        self._sessions = {str(index): session for index, session in enumerate(sessions)}
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with wrap_errors(f"cannot listen on {host}, port {port}", UnicodeError, TypeError):
            self._listener = socket.create_server((host, port), family=family)
        self._guard = AccessGuard(host, self._listener)
        self.url = self._guard.url
        if not self._guard.is_private:
            logger.warning("the page is open to the network, and its traffic is not encrypted")

    def run(self, is_stopped: Callable[[], bool]) -> None:
        """Run the sessions and serve them, until `is_stopped()` is true."""
        asyncio.run(self._serve(is_stopped))

    async def _serve(self, is_stopped: Callable[[], bool]) -> None:
        runner = web.AppRunner(self._create_app(), access_log=None, shutdown_timeout=POLL_SECONDS)
        await runner.setup()
        sessions = self._sessions.values()
        with ThreadPoolExecutor(len(sessions)) as pool:
            futures = [pool.submit(session.run) for session in sessions]
            try:
                await web.SockSite(runner, self._listener).start()
                while not (is_stopped() or any(f.done() and f.exception() for f in futures)):
                    await asyncio.sleep(POLL_SECONDS)
            finally:
                for session in sessions:
                    session.stop()
                await runner.cleanup()
        for future in futures:
            future.result()

    def _create_app(self) -> web.Application:
        app, root = web.Application(middlewares=[self._guard.check_request]), self._guard.token
        app.on_response_prepare.append(_add_headers)
        app.router.add_get(f"/{root}", _redirect_to_page)
        app.router.add_get(f"/{root}/", _get_page)
        app.router.add_static(f"/{root}/static", STATIC_DIRECTORY)
        app.router.add_get(f"/{root}/cameras/{{index}}/socket", self._handle_socket)
        app.router.add_get(f"/{root}/cameras/{{index}}/snapshots/{{id}}.jpg", self._get_snapshot)
        return app

    def _get_session(self, request: web.Request) -> Session:
        if not (session := self._sessions.get(request.match_info["index"])):
            raise web.HTTPNotFound
        return session

    async def _handle_socket(self, request: web.Request) -> web.StreamResponse:
        session = self._get_session(request)
        response = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS, compress=False)
        await response.prepare(request)
        await response.send_json({"cameras": [each.name for each in self._sessions.values()]})
        await Connection(response, session).run()
        return response

    async def _get_snapshot(self, request: web.Request) -> web.Response:
        if not (jpeg := self._get_session(request).activity.get_snapshot(request.match_info["id"])):
            raise web.HTTPNotFound
        return web.Response(body=jpeg, content_type="image/jpeg")


async def _get_page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC_DIRECTORY / "index.html")


async def _redirect_to_page(request: web.Request) -> web.Response:
    raise web.HTTPFound(f"{request.path}/")


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(RESPONSE_HEADERS)
