"""Certificates and passwords. They are read again and again, so a renewed one needs no restart."""

import os
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any, NoReturn

from towerwatch.bus.settings import RENEW_WITHIN_S, BrokerSettings
from towerwatch.errors import InputError, require_file

_MAX_FILE_BYTES = 2_000_000
_MAX_PASSWORD_BYTES = 65_535


@dataclass(frozen=True)
class Login:
    tls: ssl.SSLContext | None
    password: bytes | None = field(repr=False)
    expiries_s: dict[str, float]
    """In Unix time, by what expires."""
    files_sha256: bytes = field(repr=False)


def read_login(settings: BrokerSettings, known: Login | None = None) -> Login:
    """`known` itself while its files are unchanged. Raises InputError for a file that is unusable."""
    key = settings.key_file or _credential(settings.key_credential) or settings.cert_file
    paths = {
        "ca_file": settings.ca_file,
        "cert_file": settings.cert_file,
        "key": key,
        "password file": settings.password_file or _credential(settings.password_credential),
    }
    contents = {what: _read(path, what) for what, path in paths.items() if path}
    files_sha256 = sha256(b"".join(contents.values())).digest()
    if known and known.files_sha256 == files_sha256:
        return known
    password = contents.get("password file")
    if password is not None:
        password = password.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
        if not password or b"\n" in password or len(password) > _MAX_PASSWORD_BYTES:
            raise InputError(
                f"password file {paths['password file']} must hold the password on one line, and nothing else"
            )
    tls, expiries_s = _tls_context(settings, key) if settings.tls else None, {}
    if tls and settings.ca_file and (authorities := tls.get_ca_certs()):
        # A file may hold the outgoing authority beside its successor.
        expiries_s[f"ca_file {settings.ca_file}"] = max(map(expiry_s, authorities))
    if settings.cert_file:
        from cryptography.x509 import load_pem_x509_certificates

        with suppress(ValueError):
            chain = load_pem_x509_certificates(contents["cert_file"])
            ends = min(certificate.not_valid_after_utc for certificate in chain)
            expiries_s[f"cert_file {settings.cert_file}"] = ends.timestamp()
    return Login(tls, password, expiries_s, files_sha256)


def expiry_s(certificate: dict[str, Any]) -> float:
    return ssl.cert_time_to_seconds(certificate["notAfter"])


def due_for_renewal(expiries_s: dict[str, float]) -> list[str]:
    now_s = time.time()
    return [
        f"{what} {'expires' if ends_s > now_s else 'expired'} on "
        f"{time.strftime('%Y-%m-%d', time.gmtime(ends_s))}; renew it"
        for what, ends_s in expiries_s.items()
        if ends_s - now_s < RENEW_WITHIN_S
    ]


def _credential(name: str | None) -> Path | None:
    """The installed folder comes first: what systemd hands over is a copy, made at the start."""
    if name is None:
        return None
    folders = filter(None, map(os.environ.get, ("TOWERWATCH_CREDENTIALS", "CREDENTIALS_DIRECTORY")))
    if not (paths := [Path(folder, name) for folder in folders]):
        raise InputError(
            f"credential {name} is not available outside the service; "
            "set TOWERWATCH_CREDENTIALS to the folder that holds it"
        )
    return next((path for path in paths if os.access(path, os.F_OK)), paths[0])


def _read(path: Path, what: str) -> bytes:
    try:
        with require_file(path, what).open("rb") as file:
            return file.read(_MAX_FILE_BYTES)
    except OSError as error:
        raise InputError(
            f"this user cannot read {what} {path} ({error.strerror}); "
            "for the service, give it the group towerwatch and mode 640"
        ) from None


def _tls_context(settings: BrokerSettings, key: Path | None) -> ssl.SSLContext:
    def refuse_to_prompt() -> NoReturn:
        raise InputError(f"key {key} has a passphrase; remove it with `openssl pkey`")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(settings.ca_file) if settings.ca_file else context.load_default_certs()
    except OSError:
        raise InputError(
            f"ca_file {settings.ca_file} holds no PEM certificate; give the authority's certificate"
        ) from None
    try:
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, key, refuse_to_prompt)
    except OSError:
        raise InputError(
            f"{settings.cert_file} and {key} are not a PEM certificate and its key; "
            "check cert_file and key_file"
        ) from None
    return context
