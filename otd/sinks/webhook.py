"""Posts each message to a URL."""

from __future__ import annotations

import base64
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from otd.sinks.delivery import DeliverySink, RejectedError

TIMEOUT_SECONDS = 10
RETRYABLE_CLIENT_ERRORS = (408, 429)


def parse_receiver_url(url: str, receiver: str, schemes: tuple[str, ...]) -> SplitResult:
    """The error does not quote the URL, which may hold a secret."""
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    prefixes = " or ".join(f"{scheme}://" for scheme in schemes)
    raise ValueError(f"{receiver}: expected {prefixes}[USER:PASSWORD@]HOST[:PORT][/PATH]")


class WebhookSink(DeliverySink):
    """POSTs JSON. A login in the URL is sent with Basic authentication."""

    def __init__(self, url: str) -> None:
        parts = parse_receiver_url(url, "webhook", ("http", "https"))
        login, _, host = parts.netloc.rpartition("@")
        if not (url.isascii() and url.isprintable()) or " " in url:
            raise ValueError("webhook: spaces and non-ASCII characters in the URL need %-encoding")
        super().__init__(f"webhook {parts.hostname}")
        self._url = parts._replace(netloc=host).geturl()
        self._headers = {"Content-Type": "application/json", "User-Agent": "otd"}
        if login:
            credentials = base64.b64encode(unquote_to_bytes(login)).decode()
            self._headers["Authorization"] = f"Basic {credentials}"

    def deliver(self, payload: bytes) -> None:
        from http.client import HTTPException  # these are slow to import
        from urllib import error, request

        class NoRedirects(request.HTTPRedirectHandler):
            def redirect_request(self, *_: object) -> None:
                """A redirect would turn the POST into a GET without the message."""

        post = request.Request(self._url, payload, self._headers)
        try:
            request.build_opener(NoRedirects).open(post, timeout=TIMEOUT_SECONDS).close()
        except error.HTTPError as response:
            response.close()
            can_retry = response.code >= 500 or response.code in RETRYABLE_CLIENT_ERRORS
            raise (OSError if can_retry else RejectedError)(
                f"HTTP status {response.code}"
            ) from None
        except error.URLError as failure:
            raise OSError(str(failure.reason)) from None
        except HTTPException as failure:
            raise OSError(f"invalid HTTP response ({type(failure).__name__})") from None
