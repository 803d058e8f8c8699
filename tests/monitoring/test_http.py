import datetime
import socket
import ssl
import threading
import time
from contextlib import suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from monitoring import http
from monitoring.http import Barred, Client, NoReply, Url
from monitoring.policy import NetworkPolicy
from tests.support.http import HttpServer


@pytest.fixture
def get(nameserver):
    nameserver.records = dict.fromkeys(["hooks.test", "other.test"], ("127.0.0.1",))

    def get(url, allowed="loopback", seconds=10):
        return Client(NetworkPolicy.parse(allowed), (nameserver.address,), seconds).request(
            Url.parse(url)
        )

    return get


def test_the_policy_judges_the_resolved_address(get):
    with HttpServer(lambda _: (200, "")) as server:
        with pytest.raises(Barred):
            get(f"http://hooks.test:{server.port}/", allowed="127.0.0.2/32")
        assert not server.requests
        get(f"http://hooks.test:{server.port}/a b?c=d")
    [request] = server.requests
    assert (request.path, request.headers["Host"]) == ("/a%20b?c=d", f"hooks.test:{server.port}")


def test_no_redirect_is_followed_and_a_reply_is_cut(get):
    with HttpServer(lambda _: (302, "x" * 100_000, {"Location": "/next"})) as server:
        reply = get(server.url)
    assert (reply.status, len(reply.body), len(server.requests)) == (302, http.MAX_REPLY_BYTES, 1)


def test_a_reply_that_trickles_is_cut_off(get):
    def trickle(listener):
        with suppress(OSError), listener.accept()[0] as connection:
            while connection.send(b"H"):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=(listener,), daemon=True).start()
        with pytest.raises(NoReply, match=r"did not answer within 0\.5 s"):
            get(f"http://127.0.0.1:{listener.getsockname()[1]}/secret", seconds=0.5)


def test_a_certificate_must_be_trusted_and_for_that_name(get, tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(
        x509.SubjectAlternativeName([x509.DNSName("hooks.test")]), critical=False
    ).sign(key, hashes.SHA256())
    pem, file = serialization.Encoding.PEM, tmp_path / "both.pem"
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    file.write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, *plain))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)

    with HttpServer(lambda _: (200, ""), tls=tls) as server:
        with pytest.raises(NoReply, match="certificate verify failed"):
            get(f"https://hooks.test:{server.port}/")
        monkeypatch.setattr(http, "_tls", lambda: ssl.create_default_context(cafile=file))
        assert get(f"https://hooks.test:{server.port}/").status == 200
        with pytest.raises(NoReply, match="mismatch"):
            get(f"https://other.test:{server.port}/")
