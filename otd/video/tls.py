"""Certificate verification for https:// and rtsps://, the same in every version of PyAV."""

from __future__ import annotations

import os
import socket
import ssl
from urllib.parse import urlsplit

from otd.video.errors import wrap_errors
from otd.video.frames import ReadOptions

DEFAULT_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}
DEBIAN_CA_FILE = "/etc/ssl/certs/ca-certificates.crt"


def get_ca_file(options: ReadOptions) -> str | None:
    """Return None where the system has no such file, as on Windows. FFmpeg then asks the system."""
    paths = ssl.get_default_verify_paths().cafile, DEBIAN_CA_FILE
    system_file = next((path for path in paths if path and os.path.isfile(path)), None)
    return os.fspath(options.ca_file) if options.ca_file else system_file


def get_ffmpeg_options(options: ReadOptions) -> dict[str, str]:
    """PyAV 17 does not verify by default, and the Linux wheels look only for Red Hat's store."""
    ca_file = get_ca_file(options)
    return {"tls_verify": str(int(not options.insecure))} | (
        {"ca_file": ca_file} if ca_file else {}
    )


def create_context(options: ReadOptions) -> ssl.SSLContext:
    """Raise VideoError if `options.ca_file` cannot be loaded."""
    with wrap_errors(f"{options.ca_file}: cannot be loaded as PEM certificates"):
        context = ssl.create_default_context(cafile=get_ca_file(options))
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # as lenient as FFmpeg
    if options.insecure:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def find_certificate_error(url: str, options: ReadOptions, timeout: float) -> str | None:
    """Repeat the handshake, since FFmpeg reports every TLS failure as an I/O error."""
    context = create_context(options)
    try:
        parts = urlsplit(url)
        address = parts.hostname, parts.port or DEFAULT_PORTS[parts.scheme]
        with socket.create_connection(address, timeout) as connection:
            context.wrap_socket(connection, server_hostname=parts.hostname).close()
    except ssl.SSLCertVerificationError as error:
        return error.verify_message
    except (OSError, ValueError):
        pass  # not caused by the certificate
    return None
