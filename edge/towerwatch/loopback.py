"""What keeps the board's and the view's pages to this machine's own browser."""

import socket
from urllib.parse import urlsplit

from towerwatch.errors import InputError

HOST = "127.0.0.1"
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(f"cannot listen on port {port} ({error.strerror}); choose another") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_foreign(host: str | None, origin: str | None) -> bool:
    """Another site's page, or a name that has been pointed at loopback. Any port will do, for a tunnel."""
    try:
        own_name = urlsplit(f"//{host}").hostname in (HOST, "localhost", "::1") and "@" not in str(host)
    except ValueError:
        return True
    return not own_name or origin not in (None, f"http://{host}")
