"""The WebSocket of one browser.

The server sends a JSON object with each part of the state that has changed. One with the key
"frame" is followed by a binary message of JPEGs, which the page acknowledges with "frame_drawn".
Every other command is answered with the key "reply", whose value is an error message or null.
"""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web

from otd.viewer.preview import VIEWS, Preview
from otd.viewer.session import Session

MAX_UNACKNOWLEDGED_FRAMES = 2  # later frames are dropped for this browser


class Connection:
    def __init__(self, socket: web.WebSocketResponse, session: Session) -> None:
        self._socket, self._session = socket, session
        self._has_update = asyncio.Event()
        loop = asyncio.get_running_loop()
        self._listener = partial(loop.call_soon_threadsafe, self._has_update.set)
        self._view, self._unacknowledged_count = VIEWS[0], 0
        self._sent_state: dict[str, Any] = {}
        self._sent_frame: tuple[Preview, str] | None = None

    async def run(self) -> None:
        """Returns when the socket is closed."""
        self._session.set_view(self._listener, self._view)
        self._has_update.set()
        sender = asyncio.create_task(self._send_updates())
        try:
            with suppress(ConnectionError):
                async for message in self._socket:
                    await self._handle_message(message.data)
        finally:
            self._session.set_view(self._listener, None)
            sender.cancel()
            with suppress(asyncio.CancelledError, ConnectionError):
                await sender

    async def _handle_message(self, text: str) -> None:
        error_message = None
        try:
            command = json.loads(text)
            if command == {"type": "frame_drawn"}:
                self._unacknowledged_count = max(self._unacknowledged_count - 1, 0)
                self._has_update.set()
                return
            await self._run_command(command)
        except (ValueError, TypeError, OverflowError, OSError) as error:
            error_message = str(error)
        await self._send_state(reply=error_message)
        self._session.notify_listeners()

    async def _run_command(self, command: object) -> None:
        session = self._session
        match command:
            case {"type": "set_view", "view": view} if view in VIEWS:
                self._view = view
                session.set_view(self._listener, view)
            case {"type": "set_paused", "is_paused": bool(is_paused)}:
                session.playback.set_paused(is_paused)
            case {"type": "step"}:
                session.playback.step_frame()
            case {"type": "restart"}:
                session.restart()
            # These two wait for the detector's lock.
            case {"type": "set_shapes", "shapes": shapes}:
                await asyncio.to_thread(session.set_shapes, shapes)
            case {"type": "set_setting", "name": name, "value": value}:
                await asyncio.to_thread(session.set_setting, name, value)
            case _:
                raise ValueError(f"unknown command: {command!r:.100}")

    async def _send_updates(self) -> None:
        while await self._has_update.wait():
            self._has_update.clear()
            await self._send_state()
            preview, view = self._session.preview_sink.preview, self._view
            has_capacity = self._unacknowledged_count < MAX_UNACKNOWLEDGED_FRAMES
            if preview and has_capacity and (preview, view) != self._sent_frame:
                self._sent_frame = preview, view
                self._unacknowledged_count += 1
                jpegs = await asyncio.to_thread(preview.encode_view, view)
                layout = {"view": view, "jpeg_sizes": list(map(len, jpegs))}
                await self._socket.send_json({"frame": preview.metadata | layout})
                await self._socket.send_bytes(b"".join(jpegs))

    async def _send_state(self, **extra_items: object) -> None:
        previous, self._sent_state = self._sent_state, self._session.get_state()
        changes = {key: part for key, part in self._sent_state.items() if part != previous.get(key)}
        if changes or extra_items:
            await self._socket.send_json(changes | extra_items)
