"""Delivers messages on a thread of their own, so that a receiver cannot delay detection."""

from __future__ import annotations

import logging
import math
import threading
from abc import abstractmethod
from collections import deque

from otd._text import format_count, format_error
from otd.events import Message, Sink, SinkContext

MAX_QUEUED_MESSAGES = 1000  # beyond this, the oldest is dropped
MIN_RETRY_SECONDS, MAX_RETRY_SECONDS = 0.5, 30.0  # the delay doubles after each failure
CLOSE_TIMEOUT_SECONDS = 5.0

logger = logging.getLogger(__name__)


class RejectedError(OSError):
    """The receiver refuses this message, so a retry cannot succeed."""


class DeliverySink(Sink):
    """Calls `deliver` with each message's JSON, in order, and retries it after an OSError."""

    max_attempts = math.inf

    def __init__(self, receiver_name: str) -> None:
        self._receiver_name = receiver_name  # for the log, so without secrets
        self._queue: deque[bytes] = deque()
        self._condition = threading.Condition()
        self._is_closing = self._is_abandoned = self._is_failing = False
        self._submitted_count = self._delivered_count = 0

    @abstractmethod
    def deliver(self, payload: bytes) -> None: ...

    def open(self, context: SinkContext) -> None:
        self._is_live = context.is_live
        self._thread = threading.Thread(target=self._deliver_queue, daemon=True)
        self._thread.start()

    def write_message(self, message: Message) -> None:
        with self._condition:
            if len(self._queue) == MAX_QUEUED_MESSAGES:
                self._queue.popleft()
            self._queue.append(message.to_json().encode())
            self._submitted_count += 1
            self._condition.notify()

    def close(self, is_complete: bool) -> None:
        """Waits for the queue: for a whole recording, as long as deliveries succeed."""
        with self._condition:
            self._is_closing = True
            self._condition.notify()
        while True:
            delivered_count = self._delivered_count
            self._thread.join(CLOSE_TIMEOUT_SECONDS)
            has_progress = self._thread.is_alive() and self._delivered_count > delivered_count
            if not (has_progress and is_complete and not self._is_live):
                break
        self._is_abandoned = True
        if lost_count := self._submitted_count - self._delivered_count:
            raise OSError(
                f"{self._receiver_name}: {format_count(lost_count, 'message')} not delivered"
            )

    def _deliver_queue(self) -> None:
        while not self._is_abandoned:
            with self._condition:
                self._condition.wait_for(lambda: self._queue or self._is_closing)
                if not self._queue:
                    return
                payload = self._queue.popleft()
            if not self._deliver_with_retries(payload):
                return

    def _deliver_with_retries(self, payload: bytes) -> bool:
        """Return False if the receiver still fails at closing."""
        delay, attempt_count = MIN_RETRY_SECONDS, 0
        while True:
            is_last_attempt, attempt_count = self._is_closing, attempt_count + 1
            try:
                self.deliver(payload)
            except OSError as error:
                is_dropped = isinstance(error, RejectedError) or attempt_count >= self.max_attempts
                if is_dropped or not self._is_failing:
                    action = "the message is dropped" if is_dropped else "retrying"
                    logger.warning("%s: %s; %s", self._receiver_name, format_error(error), action)
                self._is_failing = True
                if is_dropped or is_last_attempt:
                    return is_dropped
                with self._condition:
                    self._condition.wait_for(lambda: self._is_closing, delay)
                delay = min(2 * delay, MAX_RETRY_SECONDS)
                continue
            if self._is_failing:
                logger.info("%s: delivery has resumed", self._receiver_name)
            self._is_failing = False
            self._delivered_count += 1
            return True
