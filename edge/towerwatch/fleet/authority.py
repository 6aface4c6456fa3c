"""A site's own certificate authority, kept in one folder: `NAME.pem` and `NAME.key` for each holder."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import NameOID

from towerwatch.errors import InputError, require_file
from towerwatch.private import private

_OWN_LIFE, _HOLDERS_LIFE = timedelta(days=7300), timedelta(days=825)
_RENEW_WITHIN = timedelta(days=90)
# So that a box whose clock is a little behind accepts it.
_BACKDATED = timedelta(days=1)
_SIGNS_ONLY = x509.KeyUsage(
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)
_PEM = serialization.Encoding.PEM

_Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


class Authority:
    def __init__(self, folder: Path, create: bool = False) -> None:
        self._folder, self._now = folder, datetime.now(UTC)
        self._ledger, self._list = folder / "issued.txt", folder / "revoked.crl"
        if create and not any(folder.glob("ca.*")):
            folder.mkdir(0o700, exist_ok=True)
            self._save_key("ca", ec.generate_private_key(ec.SECP256R1()))
        self._key, own = self._load_key(), self._load("ca")
        if own and own.public_key() != self._key.public_key():
            raise InputError(f"{folder / 'ca.key'} is not the key of ca.pem; restore both from your copy")
        self._name = own.subject if own else _named("towerwatch-ca")
        # Signed again with the same key and name, it still vouches for all that it has issued.
        if not own or own.not_valid_after_utc < self._now + _HOLDERS_LIFE or not _may_revoke(own):
            rights = [x509.BasicConstraints(ca=True, path_length=0), _SIGNS_ONLY]
            self._sign("ca", self._name, self._key, _OWN_LIFE, rights)
        self._revoked = {entry.serial_number: entry for entry in self._load_list()}
        self._write_list()

    def is_due(self, name: str, hosts: Sequence[str] = ()) -> bool:
        held = self._load(name)
        if held is None or held.serial_number in self._revoked:
            return True
        names = [
            each.value for each in held.extensions if isinstance(each.value, x509.SubjectAlternativeName)
        ]
        lacks_host = any(_host(host) not in (names[0] if names else ()) for host in hosts)
        return lacks_host or held.not_valid_after_utc < self._now + _RENEW_WITHIN

    def issue(self, name: str, hosts: Sequence[str] = ()) -> datetime:
        """A new key and certificate, and when they expire. The one before stays valid."""
        if earlier := self._load(name):
            with self._ledger.open("a") as ledger:
                print(name, earlier.serial_number, file=ledger)
        key = ec.generate_private_key(ec.SECP256R1())
        rights: list[x509.ExtensionType] = [x509.BasicConstraints(ca=False, path_length=None)]
        rights += [x509.SubjectAlternativeName(map(_host, hosts))] if hosts else []
        self._save_key(name, key)
        return self._sign(name, _named(name), key, _HOLDERS_LIFE, rights).not_valid_after_utc

    def revoke(self, name: str) -> None:
        """Every certificate that this holder has had."""
        rows = map(str.split, self._ledger.read_text().splitlines()) if self._ledger.exists() else ()
        serials = [int(row[1]) for row in rows if row[:1] == [name]]
        if (held := self._load(name)) is None or name == "ca":
            raise InputError(f"{self._folder} has no certificate of {name}; check the name")
        for serial in {*serials, held.serial_number} - self._revoked.keys():
            entry = x509.RevokedCertificateBuilder().serial_number(serial).revocation_date(self._now)
            self._revoked[serial] = entry.build()
        self._write_list()

    def _sign(
        self, name: str, subject: x509.Name, key: _Key, life: timedelta, rights: Sequence[x509.ExtensionType]
    ) -> x509.Certificate:
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        times = (self._now - _BACKDATED, self._now + life)
        draft = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), *times
        )
        for extension in (*rights, *identifiers):
            draft = draft.add_extension(
                extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            )
        certificate = draft.sign(self._key, hashes.SHA256())
        _replace(self._folder / f"{name}.pem", certificate.public_bytes(_PEM))
        return certificate

    def _write_list(self) -> None:
        # A broker refuses everyone once its list has expired, so this one outlives the certificates.
        times = (self._now - _BACKDATED, self._now + _OWN_LIFE)
        draft = x509.CertificateRevocationListBuilder(self._name, *times, [], list(self._revoked.values()))
        _replace(self._list, draft.sign(self._key, hashes.SHA256()).public_bytes(_PEM))

    def _load(self, name: str) -> x509.Certificate | None:
        path = self._folder / f"{name}.pem"
        try:
            return x509.load_pem_x509_certificate(path.read_bytes()) if path.exists() else None
        except ValueError:
            raise InputError(f"{path} is not a PEM certificate; restore it from your copy") from None

    def _load_list(self) -> Sequence[x509.RevokedCertificate]:
        try:
            return list(x509.load_pem_x509_crl(self._list.read_bytes())) if self._list.exists() else []
        except ValueError:
            raise InputError(f"{self._list} is damaged; restore it from a broker or your copy") from None

    def _load_key(self) -> _Key:
        path = require_file(self._folder / "ca.key", "the authority's key")
        try:
            key = serialization.load_pem_private_key(path.read_bytes(), None)
        except ValueError, TypeError:
            key = None
        if not isinstance(key, _Key):
            raise InputError(
                f"{path} is not an EC or RSA key without a passphrase; restore it from your copy"
            )
        return key

    def _save_key(self, name: str, key: _Key) -> None:
        text = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        _replace(self._folder / f"{name}.key", text)


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


def _may_revoke(own: x509.Certificate) -> bool:
    return all(each.value.crl_sign for each in own.extensions if isinstance(each.value, x509.KeyUsage))


def _replace(path: Path, content: bytes) -> None:
    with private(draft := path.with_name(f"{path.name}.new")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
