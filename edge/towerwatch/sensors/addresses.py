"""Network addresses of devices."""

from urllib.parse import urlsplit

from towerwatch.errors import InputError
from towerwatch.sensors.settings import SourceSettings


def host_and_port(settings: SourceSettings, default_port: int) -> tuple[str, int]:
    """Of `DRIVER:HOST`, `DRIVER:HOST:PORT` or a URL."""
    try:
        address = urlsplit(f"//{settings.address.removeprefix('//')}")
        host, port = address.hostname, address.port
    except ValueError:
        host = port = None
    if not host:
        raise InputError(
            f"{settings.label} names no host and port; write {settings.driver}://HOST or {settings.driver}://HOST:PORT"
            ", with any / ? # in a password percent-encoded"
        )
    if host.removesuffix(".").endswith(".local"):
        raise InputError(
            f"{settings.label} would be looked up by multicast (mDNS); give the device's IP address"
        )
    return host, port or default_port
