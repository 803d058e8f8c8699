import datetime
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Certificate:
    """Self-signed. `server` is a context that shows it, and `client()` one that trusts it."""

    def __init__(self, folder, host):
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=test")
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        certificate = builder.add_extension(
            x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False
        ).sign(key, hashes.SHA256())
        pem, self.file = serialization.Encoding.PEM, folder / "both.pem"
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        self.file.write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, *plain))
        self.server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.load_cert_chain(self.file)

    def client(self):
        return ssl.create_default_context(cafile=self.file)
