"""Digest, .p12 files and self-signed servers."""

import hashlib
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from urllib.request import parse_http_list, parse_keqv_list

import pytest
import truststore
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from retrylab.formats.errors import InputError
from retrylab.request.model import Tls
from retrylab.request.tls import ssl_context_for
from support.bench import results
from support.server import answer

PASSWORD = "marked-pässword"
LOGIN = {"kind": "digest", "username": "ann", "password": PASSWORD}
OFFERS = (
    'Digest realm="r", nonce="n", qop="auth", algorithm=SHA-512-256\r\n'
    'WWW-Authenticate: Digest realm="r", nonce="n", qop="auth", algorithm=SHA-256'
)


def digest_checker(_sock, seen):
    def hashed(*parts):
        return hashlib.sha256(":".join(parts).encode()).hexdigest()

    sent = parse_keqv_list(parse_http_list(seen.headers.get("Authorization", "")[7:]))
    who, what = hashed("ann", "r", PASSWORD), hashed(seen.method, seen.target)
    if sent and sent["response"] == hashed(who, "n", sent["nc"], sent["cnonce"], "auth", what):
        return 201
    return answer(401, headers={"WWW-Authenticate": OFFERS})


async def test_a_digest_challenge_is_answered_within_one_attempt_and_remembered(bench, serve):
    server = serve(digest_checker)
    phone = bench(
        f"{server.url}/a?b", method="POST", body={"kind": "text", "text": "x"}, auth=LOGIN
    )
    assert [results(await phone.call()) for _ in range(2)] == [[201], [201]]
    assert [seen.body for seen in server.seen] == [b"x"] * 3
    assert "marked" not in phone.run.to_json()


@pytest.mark.parametrize(
    "offer",
    ['Basic realm="a, Digest b", Digest realm="r", nonce="n"', 'DIGEST Realm = "r",Nonce="n",'],
)
async def test_a_digest_challenge_is_found_however_it_is_written(bench, serve, offer):
    server = serve(answer(401, headers={"WWW-Authenticate": offer}), 200)
    assert results(await bench(server.url, auth=LOGIN).call()) == [200]
    assert 'realm="r", nonce="n"' in server.seen[1].headers["Authorization"]


async def test_a_wrong_digest_password_is_tried_once(bench, serve):
    server = serve(digest_checker)
    assert results(await bench(server.url, auth=LOGIN | {"password": "x"}).call()) == [401]
    assert len(server.seen) == 2


@pytest.mark.parametrize("offer", ["Basic realm=r", "Digest nonsense", 'Digest realm="r"'])
async def test_a_challenge_that_cannot_be_answered_stands(bench, serve, offer):
    server = serve(answer(401, headers={"WWW-Authenticate": offer}))
    assert (results(await bench(server.url, auth=LOGIN).call()), len(server.seen)) == ([401], 1)


async def test_a_digest_login_does_not_follow_a_redirect_to_another_origin(bench, serve):
    other = serve(digest_checker)
    url = serve(answer(302, headers={"Location": other.url})).url
    assert results(await bench(url, auth=LOGIN, followRedirects=True).call()) == [401]
    assert [seen.headers["Authorization"] for seen in other.seen] == [None]


@pytest.mark.parametrize("password", ["", PASSWORD])
async def test_a_p12_certificate_is_presented(bench, serve, authority, tmp_path, password):
    authority.configure_trust(authority.server)
    authority.server.verify_mode = ssl.CERT_REQUIRED
    issued = authority.create_child_ca().issue_cert("me")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    own, *chain = (x509.load_pem_x509_certificate(pem.bytes()) for pem in issued.cert_chain_pems)
    lock = serialization.NoEncryption()
    if password:
        lock = serialization.BestAvailableEncryption(password.encode())
    path = tmp_path / "me.pfx"
    path.write_bytes(pkcs12.serialize_key_and_certificates(b"me", key, own, chain, lock))
    url, tls = serve(tls=authority.server).url, {"caFile": authority.file, "clientCert": str(path)}
    assert results(await bench(url, tls=tls | {"keyPassword": password}).call()) == [200]
    with pytest.raises(InputError, match=r"tls\.keyPassword: does not open 'me\.pfx'"):
        bench(url, tls=tls | {"keyPassword": "wrong"})


async def test_a_self_signed_certificate_that_is_no_ca_can_be_trusted(bench, serve, tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=dev")
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1)
        )
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path = tmp_path / "dev.pem"
    path.write_bytes(
        certificate.public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    assert results(await bench(serve(tls=context).url, tls={"caFile": str(path)}).call()) == [200]

    def as_on_macos_and_windows():
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    chosen = ssl_context_for(Tls(ca_file=str(path)), tmp_path, as_on_macos_and_windows)
    assert not isinstance(chosen, truststore.SSLContext)
    assert (chosen.verify_mode, chosen.check_hostname) == (ssl.CERT_REQUIRED, True)
