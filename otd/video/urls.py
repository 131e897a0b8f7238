"""Display names for URLs, in which everything but the scheme, host and port may be a secret."""

from __future__ import annotations

import os
import re

PLACEHOLDER = "***"
DIGEST_LENGTH = 8  # hexadecimal digits
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_WINDOWS_PATH = re.compile(r"[a-z]:(\\|/(?!/))|\\\\", re.IGNORECASE)
# A login, a query field, a port or a scheme, in an address that lacks a valid scheme.
_MALFORMED_URL = re.compile(r":.*@|\?.*=|:\d+/|\w\w:[/\\]|^[\d.]{7,15}/", re.DOTALL)
# With an @ after the first slash, the host cannot be told from a password, so nothing matches.
_URL_REMAINDER = re.compile(
    r"(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?)(?P<resource>[/?#][^@]*|)"
)
_PASSWORD = re.compile(r"^[^/?#]*@|(?:pas|pw|psw)[a-z]*=[^&;/_]*", re.IGNORECASE)


def is_url(address: str) -> bool:
    return _SCHEME.match(address) is not None


def redact_address(address: str) -> str:
    """Return a local path unchanged, and a URL as rtsp://host:554/***-1a2b3c4d.

    The digest of the path and query distinguishes the cameras of one host. It excludes passwords,
    so that it survives their change and cannot be used to guess them.
    """
    if os.path.exists(address) or _WINDOWS_PATH.match(address):
        return address
    if not (scheme := _SCHEME.match(address)):
        return PLACEHOLDER if _MALFORMED_URL.search(address) else address
    remainder = address[scheme.end() :]
    if not (parts := _URL_REMAINDER.fullmatch(remainder)):
        return f"{scheme[0]}{PLACEHOLDER}-{_compute_digest(remainder)}"
    if parts["resource"] in ("", "/"):
        return scheme[0] + parts["host"]
    return f"{scheme[0]}{parts['host']}/{PLACEHOLDER}-{_compute_digest(parts['resource'])}"


def _compute_digest(text: str) -> str:
    from hashlib import sha256  # loads OpenSSL, which a run on files does not need

    return sha256(_PASSWORD.sub("", text).encode(errors="replace")).hexdigest()[:DIGEST_LENGTH]
