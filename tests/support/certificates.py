"""A private certificate authority, made with the openssl command."""

import shutil
import subprocess

import pytest

_NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes")


class Authority:
    def __init__(self, folder, name="ca"):
        if shutil.which("openssl") is None:
            pytest.skip("openssl is not installed")
        self._folder = folder
        self.certificate, self._key = self._make(name, 3650, "-addext", "keyUsage=critical,keyCertSign")

    def issue(self, name, days=365, address="127.0.0.1"):
        """The paths of a new certificate with that common name, and of its key."""
        signed = ("-CA", self.certificate, "-CAkey", self._key)
        leaf = ("-addext", "basicConstraints=CA:FALSE", "-addext", f"subjectAltName=IP:{address}")
        return self._make(name, days, *signed, *leaf)

    def _make(self, name, days, *options):
        certificate, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        request = ("openssl", "req", "-x509", *_NEW_KEY, "-subj", f"/CN={name}", "-days", str(days))
        subprocess.run(
            [*request, "-out", certificate, "-keyout", key, *options], check=True, capture_output=True
        )
        return certificate, key
