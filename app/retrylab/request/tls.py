"""SSL contexts: the system's trust store, plus what the request adds."""

import secrets
import ssl
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import truststore

from retrylab.formats.errors import InputError, quoted
from retrylab.formats.storage import MIB
from retrylab.request.files import find_file, read_file
from retrylab.request.model import Tls


class _File(NamedTuple):
    """The content is part of the cache's key, so a renewed certificate is picked up."""

    path: Path
    content: bytes


def _trusting_the_system() -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if sys.platform in ("darwin", "win32"):
        return context
    # Here truststore only finds the CA bundle, but parses it again for every connection.
    # Let it do so once, and keep the plain context that it filled.
    return context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost").context


def ssl_context_for(
    tls: Tls,
    folder: Path,
    trusting: Callable[[], ssl.SSLContext] = _trusting_the_system,
    *,
    http2: bool = False,
) -> ssl.SSLContext:
    """`trusting` makes the context to start from, unless the request checks no certificate."""
    authority = _file(tls.ca_file, folder, "tls.caFile") if tls.verify else None
    certificate = _file(tls.client_cert, folder, "tls.clientCert")
    key = _file(tls.client_key, folder, "tls.clientKey")
    if key and not certificate:
        raise InputError("is needed with a client key", "tls.clientCert")
    start = trusting if tls.verify else _trusting_anyone
    return _context(start, authority, certificate, key, tls.key_password, http2)


def _file(typed: str, folder: Path, field: str) -> _File | None:
    if not typed.strip():
        return None
    try:
        path = find_file(typed, folder)
        return _File(path, read_file(path, 4 * MIB))
    except InputError as error:
        raise InputError(str(error), field) from None


@lru_cache(maxsize=8)
def _context(
    start: Callable[[], ssl.SSLContext],
    authority: _File | None,
    certificate: _File | None,
    key: _File | None,
    password: str,
    http2: bool,
) -> ssl.SSLContext:
    context = start()
    if authority and isinstance(context, truststore.SSLContext):
        # On macOS and Windows, truststore passes over a certificate that is not marked as a CA.
        context = _trusting_through_openssl()
    context.set_alpn_protocols(["h2", "http/1.1"] if http2 else ["http/1.1"])
    if authority:
        _add_authority(context, authority)
    if certificate and _is_pkcs12(certificate):
        _add_pkcs12_identity(context, certificate, password)
    elif certificate:
        _add_identity(context, certificate, key or certificate, password)
    return context


def _trusting_anyone() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _trusting_through_openssl() -> ssl.SSLContext:
    import certifi  # OpenSSL cannot read macOS's keychain

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    context.load_verify_locations(certifi.where())
    return context


def _add_authority(context: ssl.SSLContext, file: _File) -> None:
    # As in curl, a certificate in the file is trusted even if its issuer is not.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    is_pem = b"-----BEGIN" in file.content
    try:
        context.load_verify_locations(
            cadata=file.content.decode("ascii", "ignore") if is_pem else file.content
        )
    except (ssl.SSLError, ValueError):
        cause = f"{quoted(file.path.name)} holds no certificate in PEM or DER form"
        raise InputError(cause, "tls.caFile") from None


def _is_pkcs12(file: _File) -> bool:
    """Such a file is a DER sequence that begins with its version, 3."""
    return file.content.startswith(b"\x30") and b"\x02\x01\x03" in file.content[:9]


def _add_pkcs12_identity(context: ssl.SSLContext, file: _File, password: str) -> None:
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.serialization import pkcs12

    name, pem = quoted(file.path.name), serialization.Encoding.PEM
    try:
        key, own, chain = pkcs12.load_key_and_certificates(file.content, password.encode() or None)
    except ValueError:
        cause = f"does not open {name}" if password else f"is needed to open {name}"
        raise InputError(f"{cause}, or that file is damaged", "tls.keyPassword") from None
    if key is None or own is None:
        raise InputError(f"{name} must hold a certificate and its private key", "tls.clientCert")
    # Python reads an identity only from a file. The key in it has a password that is never stored.
    one_time = secrets.token_hex(32).encode()
    locked = serialization.BestAvailableEncryption(one_time)
    content = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, locked)
    content += b"".join(certificate.public_bytes(pem) for certificate in (own, *chain))
    with TemporaryDirectory() as folder:
        path = Path(folder, "identity.pem")
        path.write_bytes(content)
        try:
            context.load_cert_chain(path, password=one_time)
        except ssl.SSLError as error:
            why = (error.reason or "it is damaged").replace("_", " ").lower()
            raise InputError(f"{name} cannot be used: {why}", "tls.clientCert") from None


def _add_identity(context: ssl.SSLContext, certificate: _File, key: _File, password: str) -> None:
    if b"CERTIFICATE-----" not in certificate.content:
        raise InputError(
            f"{quoted(certificate.path.name)} holds no PEM certificate, and is no .p12 file",
            "tls.clientCert",
        )
    if b"PRIVATE KEY-----" not in key.content:
        cause = f"needs a PEM private key, and {quoted(key.path.name)} holds none"
        raise InputError(cause, "tls.clientKey")
    try:
        # Without a callback, OpenSSL would ask for the password on the terminal.
        context.load_cert_chain(certificate.path, key.path, lambda: password)
    except (OSError, ValueError) as error:
        if "MISMATCH" in str(error):
            raise InputError("does not belong to the certificate", "tls.clientKey") from None
        if b"ENCRYPTED" in key.content:
            cause = "does not unlock the key" if password else "is needed: the key is encrypted"
            raise InputError(cause, "tls.keyPassword") from None
        raise InputError("or its key is damaged", "tls.clientCert") from None
