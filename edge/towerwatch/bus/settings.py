"""Where the broker is, and how a console proves itself to it."""

from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator, model_validator

from towerwatch.strict import ConfigPath, Identifier, StrictModel

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
RENEW_WITHIN_S = 30 * 86_400
LOGIN_KEYS = ("cert_file", "key_file", "key_credential", "username", "password_file", "password_credential")


class BrokerSettings(StrictModel):
    # A refused URL may hold a password.
    model_config = ConfigDict(hide_input_in_errors=True)

    url: str
    """`mqtts://HOST[:PORT]` for TLS, or `mqtt://HOST[:PORT]` for plain text."""
    second_url: str | None = None
    """Another broker, used at the same time and with the same login, so that either may fail."""
    protocol: Literal["3.1.1", "5"] = "3.1.1"
    """The MQTT version. With 5 the broker also drops a retained state once it has expired."""
    allow_plaintext: bool = False
    """Permit `mqtt://` to a host other than this machine."""
    ca_file: ConfigPath | None = None
    """The certificate (PEM) of the authority that signed the broker's. Default: the system's authorities."""
    cert_file: ConfigPath | None = None
    """This client's certificate (PEM)."""
    key_file: ConfigPath | None = None
    """The unencrypted private key of `cert_file`, unless that file holds it too."""
    key_credential: Identifier | None = None
    """The name of the credential that holds the key, in place of `key_file`."""
    username: str | None = Field(default=None, min_length=1)
    """The name to log in with."""
    password_file: ConfigPath | None = None
    """A file that holds only the password."""
    password_credential: Identifier | None = None
    """The name of the credential that holds the password, in place of `password_file`."""
    keepalive_s: int = Field(default=4, ge=1, le=60)
    """A silent connection is given up after twice this."""
    outbox_events: int = Field(default=10_000, ge=10, le=100_000)
    """How many events may wait for the broker. Past that the oldest are dropped, and counted."""

    @property
    def brokers(self) -> list[BrokerSettings]:
        """Each broker on its own."""
        urls = filter(None, (self.url, self.second_url))
        return [self.model_copy(update={"url": url, "second_url": None}) for url in urls]

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or _DEFAULT_PORTS[parts.scheme]

    @field_validator("protocol", mode="before")
    @classmethod
    def _quotes_are_optional(cls, protocol: object) -> str:
        return str(protocol).removesuffix(".0")

    @field_validator("url", "second_url")
    @classmethod
    def _names_only_a_broker(cls, url: str | None) -> str | None:
        if url is None:
            return None
        if "@" in url:
            raise ValueError("a URL is logged, so it may hold no login; set username and password_file")
        try:
            parts = urlsplit(url.strip())
            usable = parts.scheme in _DEFAULT_PORTS and bool(parts.hostname) and parts.port != 0
            (parts.hostname or "").encode("idna")
        except ValueError:
            usable = False
        if not usable or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError("write it as mqtt://HOST:PORT or mqtts://HOST:PORT")
        return url.strip()

    @model_validator(mode="after")
    def _is_safe_and_complete(self) -> BrokerSettings:
        for broker in (brokers := self.brokers):
            if not broker.tls and not self.allow_plaintext and not _is_loopback(broker.host):
                raise ValueError(
                    f"{broker.url} would send fatigue states over the network unencrypted; "
                    "use mqtts://, or set broker.allow_plaintext=true"
                )
            if not broker.tls and (self.ca_file or self.cert_file):
                raise ValueError("certificates are set but the URL is plain text; use mqtts://")
        if len({(broker.host, broker.port) for broker in brokers}) < len(brokers):
            raise ValueError("second_url is the same broker as url; name another, or remove it")
        if (self.key_file or self.key_credential) and not self.cert_file:
            raise ValueError("a key needs its certificate; set cert_file")
        if (self.password_file or self.password_credential) and not self.username:
            raise ValueError("a password needs a username; set username")
        if (self.password_file and self.password_credential) or (self.key_file and self.key_credential):
            raise ValueError("a secret is given both as a file and as a credential; keep one")
        return self


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
