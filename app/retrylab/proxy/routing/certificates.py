"""RetryLab's own certificate authority, and the certificates that it makes for watched hosts."""

import ipaddress
import os
import shutil
import ssl
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from retrylab.formats.errors import InputError
from retrylab.proxy.hosts import address_of
from retrylab.wire.tls import remember_asked_name

_CERTIFICATE_FILE, _KEY_FILE = "retrylab-ca.pem", "retrylab-ca.key"
_OTHERS = 0o077  # the rights of the group and of everybody else
_AUTHORITY_LIFE = timedelta(days=3650)
_HOST_LIFE = timedelta(days=90)  # iOS refuses more than 825 days
_CLOCK_SKEW = timedelta(days=2)  # a test device's clock is often wrong
_ORGANIZATION = x509.NameAttribute(NameOID.ORGANIZATION_NAME, "RetryLab")


class NoCertificateError(Exception):
    """A host's certificate could not be made ready. The message says why."""


class CertificateAuthority:
    def __init__(
        self,
        path: Path,
        certificate: x509.Certificate,
        key: ec.EllipticCurvePrivateKey,
        warning: str = "",
    ) -> None:
        self.warning = warning  # for the user
        self.path = path  # of the certificate, which is public
        self._certificate = certificate
        self._key = key
        self._host_key = ec.generate_private_key(ec.SECP256R1())
        self.context_for = lru_cache(maxsize=256)(self._context_for)

    @classmethod
    def in_folder(cls, data_folder: Path) -> Self:
        """Makes it the first time. Raises InputError."""
        folder = data_folder.absolute() / "certificates"
        try:
            if not (folder.exists() and any(folder.iterdir())):
                _create(folder)
        except OSError as error:
            cause = f"RetryLab's certificate could not be saved in {folder}: {error.strerror}"
            raise InputError(cause) from None
        try:
            certificate = x509.load_pem_x509_certificate((folder / _CERTIFICATE_FILE).read_bytes())
            key = load_pem_private_key((folder / _KEY_FILE).read_bytes(), None)
        except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
            raise _unusable(folder, "is damaged or cannot be read") from None
        is_ours = isinstance(key, ec.EllipticCurvePrivateKey)
        if not (is_ours and key.public_key() == certificate.public_key()):
            raise _unusable(folder, "does not match its key")
        if certificate.not_valid_after_utc < datetime.now(UTC):
            raise _unusable(folder, "has expired")
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return cls(folder / _CERTIFICATE_FILE, certificate, key, _make_private(folder))

    @property
    def pem(self) -> bytes:
        return self._certificate.public_bytes(Encoding.PEM)

    @property
    def name(self) -> str:
        """As a phone's settings list it."""
        return str(self._certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)

    @property
    def fingerprint(self) -> str:
        return self._certificate.fingerprint(hashes.SHA256()).hex(" ").upper()

    def _context_for(self, host: str, protocols: tuple[str, ...]) -> ssl.SSLContext:
        """`protocols` are those that ALPN may choose, the preferred one first."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(protocols)
        context.sni_callback = remember_asked_name
        certificate = self._issue(host).public_bytes(Encoding.PEM)
        try:
            with self._path_to(certificate) as chain, self._path_to(_pem(self._host_key)) as key:
                context.load_cert_chain(chain, key)
        except OSError as error:
            cause = f"RetryLab itself could not load a certificate for {host}: {error.strerror}"
            raise NoCertificateError(cause) from None
        return context

    @contextmanager
    def _path_to(self, pem: bytes) -> Iterator[str]:
        """The ssl module reads keys only from paths. A pipe has one, and needs no room on disk."""
        if sys.platform == "win32":
            with tempfile.TemporaryDirectory(dir=self.path.parent.parent) as folder:
                (path := Path(folder, "host.pem")).write_bytes(pem)
                yield str(path)
        else:
            reading, writing = os.pipe()
            with os.fdopen(reading, "rb"):
                with os.fdopen(writing, "wb") as pipe:
                    pipe.write(pem)
                yield f"/dev/fd/{reading}"

    def _issue(self, host: str) -> x509.Certificate:
        # Android accepts an address only as a name of the IP type.
        name = (
            x509.IPAddress(ipaddress.ip_address(host))
            if address_of(host)
            else x509.DNSName(host.removesuffix("."))
        )
        common_name = x509.NameAttribute(NameOID.COMMON_NAME, host[:64])
        return (
            _builder(x509.Name([_ORGANIZATION, common_name]), self._host_key, _HOST_LIFE, ca=False)
            .issuer_name(self._certificate.subject)
            .add_extension(x509.SubjectAlternativeName([name]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
                critical=False,
            )
            .sign(self._key, hashes.SHA256())
        )


def _unusable(folder: Path, fault: str) -> InputError:
    return InputError(
        f"RetryLab's certificate in {folder} {fault}. Delete that folder to get a new one, "
        "and install the new one on your test devices."
    )


def _make_private(folder: Path) -> str:
    """Returns a warning if others could read the key. Raises InputError if they still can."""
    key = folder / _KEY_FILE
    if sys.platform == "win32" or not key.stat().st_mode & _OTHERS:
        return ""
    with suppress(OSError):
        key.chmod(0o600)
    if key.stat().st_mode & _OTHERS:
        raise InputError(
            f"Other users can read the key of RetryLab's certificate in {folder}, and that could "
            "not be changed. Set RETRYLAB_HOME to a folder that only you can read."
        )
    return (
        "Other users could read the key of RetryLab's certificate, so it was made private. If "
        "someone may have copied it, delete the certificates folder in RetryLab's data folder, "
        "and install the new certificate on your test devices."
    )


def _create(folder: Path) -> None:
    """The folder appears whole, so two proxies that start at once end up with the same CA."""
    key = ec.generate_private_key(ec.SECP256R1())
    # Devices look a CA up by its name, so those of two computers must differ in it.
    common_name = x509.NameAttribute(NameOID.COMMON_NAME, f"RetryLab CA {uuid.uuid4().hex[:8]}")
    name = x509.Name([_ORGANIZATION, common_name])
    certificate = (
        _builder(name, key, _AUTHORITY_LIFE, ca=True).issuer_name(name).sign(key, hashes.SHA256())
    )
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".certificates-"))
    try:
        (draft / _KEY_FILE).touch(0o600)
        (draft / _KEY_FILE).write_bytes(_pem(key))
        (draft / _CERTIFICATE_FILE).write_bytes(certificate.public_bytes(Encoding.PEM))
        draft.chmod(0o755)
        draft.rename(folder)
    except OSError:
        if not (folder / _KEY_FILE).exists():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _builder(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta, *, ca: bool
) -> x509.CertificateBuilder:
    """Python 3.13 refuses a certificate with no key identifier, and a CA with no key usage."""
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=ca,
        crl_sign=ca,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(ca=ca, path_length=0 if ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
