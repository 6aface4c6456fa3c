"""Certificates and passwords. They are read at each connection, so a renewed one needs no restart."""

import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from towerwatch.bus.settings import BrokerSettings
from towerwatch.errors import InputError, require_file

_MAX_PASSWORD_BYTES = 65_535


@dataclass(frozen=True)
class Login:
    tls: ssl.SSLContext | None
    password: bytes | None = field(repr=False)


def read_login(settings: BrokerSettings) -> Login:
    """Raises InputError when a file is missing or is not what its setting says."""
    password_file = settings.password_file or _credential(settings.password_credential)
    try:
        return Login(
            tls=_tls_context(settings) if settings.tls else None,
            password=_read_password(password_file) if password_file else None,
        )
    except PermissionError as error:
        raise InputError(
            f"this user may not read {error.filename or 'a certificate or key of [broker]'}; "
            "grant it, or pass the file as a systemd credential"
        ) from None


def _credential(name: str | None) -> Path | None:
    if name is None:
        return None
    if "CREDENTIALS_DIRECTORY" not in os.environ:
        raise InputError(
            f"systemd credential {name} is not available; add LoadCredential={name}:FILE to the unit, "
            "or outside systemd set CREDENTIALS_DIRECTORY to the folder that holds it"
        )
    return Path(os.environ["CREDENTIALS_DIRECTORY"], name)


def _read_password(path: Path) -> bytes:
    with require_file(path, "password file").open("rb") as file:
        password = file.read(_MAX_PASSWORD_BYTES + 1).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
    if not password or b"\n" in password or len(password) > _MAX_PASSWORD_BYTES:
        raise InputError(f"password file {path} must hold the password on one line, and nothing else")
    return password


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if settings.ca_file is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(require_file(settings.ca_file, "ca_file"))
        except ssl.SSLError:
            raise InputError(
                f"ca_file {settings.ca_file} holds no PEM certificate; give the authority's certificate"
            ) from None
    if settings.cert_file:
        key_file = settings.key_file or _credential(settings.key_credential) or settings.cert_file

        def refuse_to_prompt() -> NoReturn:
            raise InputError(f"key {key_file} has a passphrase; remove it with `openssl pkey`")

        try:
            context.load_cert_chain(
                require_file(settings.cert_file, "cert_file"), require_file(key_file, "key"), refuse_to_prompt
            )
        except ssl.SSLError:
            raise InputError(
                f"{settings.cert_file} and {key_file} are not a PEM certificate and its key; "
                "check cert_file and key_file"
            ) from None
    return context
