"""Publishes messages and retained state over MQTT."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from otd.events import FrameResult, Message, SinkContext
from otd.sinks.delivery import MAX_RETRY_SECONDS, DeliverySink
from otd.sinks.home_assistant import CameraTopics
from otd.sinks.webhook import parse_receiver_url
from otd.video import import_cv2
from otd.video.errors import wrap_errors

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
DEFAULT_PREFIX = "otd"
KEEPALIVE_SECONDS, TIMEOUT_SECONDS = 30, 4
MAX_UNACKNOWLEDGED_MESSAGES = 20


class MqttSink(DeliverySink):
    """`url` is mqtt[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX].

    Messages are queued, and sent with QoS 1. Retained state is not queued: its current values
    are published on each connection.
    """

    def __init__(self, url: str) -> None:
        self._url = parse_receiver_url(url, "mqtt", tuple(DEFAULT_PORTS))
        self._prefix = unquote(self._url.path).strip("/") or DEFAULT_PREFIX
        if {"+", "#", "\0"} & set(self._prefix):
            raise ValueError("mqtt: the topic prefix must not contain + or #")
        super().__init__(f"mqtt {self._url.hostname}")
        try:
            from paho.mqtt import client, enums
        except ImportError:
            raise ValueError(
                "MQTT needs paho-mqtt; install it with: pip install paho-mqtt"
            ) from None
        import_cv2()
        self._client = client.Client(enums.CallbackAPIVersion.VERSION2)
        self._state_lock, self._connected = threading.Lock(), threading.Event()
        self._retained: dict[str, str | bytes] = {}  # by topic
        self._areas: list[str | None] = []
        self._open_events: dict[str, str | None] = {}  # each one's area, by id
        self._connection_error = "the broker cannot be reached"

    def open(self, context: SinkContext) -> None:
        client, url = self._client, self._url
        self._topics = CameraTopics(self._prefix, context.camera)
        self._set_retained({self._topics.availability: "online"})
        if url.username:
            client.username_pw_set(unquote(url.username), url.password and unquote(url.password))
        if url.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._topics.availability, "offline", qos=1, retain=True)
        client.max_queued_messages_set(MAX_UNACKNOWLEDGED_MESSAGES)
        client.reconnect_delay_set(1, int(MAX_RETRY_SECONDS))
        client.on_connect = self._handle_connect
        client.on_disconnect = lambda *_: self._connected.clear()
        client.connect_async(
            url.hostname or "", url.port or DEFAULT_PORTS[url.scheme], KEEPALIVE_SECONDS
        )
        client.loop_start()
        super().open(context)

    def write_frame(self, result: FrameResult) -> None:
        areas = [None, *(outline.name for outline in result.outlines)]
        if areas != self._areas:
            removed = (area for area in self._areas if area not in areas)
            # An empty payload deletes the entity.
            self._set_retained(dict.fromkeys(self._topics.create_discovery_payloads(removed), ""))
            self._areas = areas
            self._set_retained(self._topics.create_discovery_payloads(areas))
            self._publish_motion()

    def write_message(self, message: Message) -> None:
        super().write_message(message)
        if (event := message.event) and message.type == "start":
            area = self._open_events[event.id] = event.zone or event.line
            topics = (self._topics.get_state_topic(each, "snapshot") for each in (None, area))
            self._set_retained(dict.fromkeys(topics, message.snapshot or b""))
        elif event:
            self._open_events.pop(event.id, None)
        elif not message.clip:
            availability = "online" if message.status == "back" else "offline"
            self._set_retained({self._topics.availability: availability})
        self._publish_motion()

    def deliver(self, payload: bytes) -> None:
        self._publish_and_wait(self._topics.messages, payload, retain=False)

    def close(self, is_complete: bool) -> None:
        try:
            super().close(is_complete)
            with wrap_errors(self._receiver_name):  # its acknowledgement follows all retained state
                self._publish_and_wait(self._topics.availability, b"offline", retain=True)
        finally:
            self._set_retained({self._topics.availability: "offline"})
            self._client.disconnect()
            self._client.loop_stop()

    def _publish_and_wait(self, topic: str, payload: bytes, retain: bool) -> None:
        if not self._connected.wait(TIMEOUT_SECONDS):
            raise ConnectionError(self._connection_error)
        try:
            receipt = self._client.publish(topic, payload, qos=1, retain=retain)
            receipt.wait_for_publish(TIMEOUT_SECONDS)
            is_published = receipt.is_published()
        except (RuntimeError, ValueError):  # disconnected, or too many are unacknowledged
            is_published = False
        if not is_published:
            raise ConnectionError("the broker did not acknowledge a message")

    def _publish_motion(self) -> None:
        active = {None, *self._open_events.values()} if self._open_events else set()
        states = {area: "ON" if area in active else "OFF" for area in self._areas}
        self._set_retained(
            {self._topics.get_state_topic(a, "motion"): s for a, s in states.items()}
        )

    def _set_retained(self, payloads: Mapping[str, str | bytes]) -> None:
        with self._state_lock:
            for topic, payload in payloads.items():
                if self._retained.get(topic) != payload and self._connected.is_set():
                    self._client.publish(topic, payload, retain=True)
                self._retained[topic] = payload

    def _handle_connect(
        self, client: Any, _: object, flags: object, reason: Any, *__: object
    ) -> None:
        if reason.is_failure:
            self._connection_error = f"the broker refused the connection ({reason})"
            return
        with self._state_lock:
            for topic, payload in self._retained.items():
                client.publish(topic, payload, retain=True)
            self._connected.set()
