"""The server's certificate: making one, and loading it. Blocking."""

import ipaddress
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from edge.files.folder import Folder
from edge.files.toml_file import FileError, read_text
from protocol.model import InputError
from protocol.service import Server

if TYPE_CHECKING:
    from ssl import SSLContext

# The longest that Apple's tablets accept.
VALID_DAYS = 825

_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", re.DOTALL)
_HOST_NAME = re.compile(r"(?=.{1,253}$)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)


class Identity(NamedTuple):
    context: "SSLContext"
    certificate: str
    """The server's own, as PEM."""


class Made(NamedTuple):
    certificate: bytes
    key: bytes
    fingerprint: str
    expires: datetime


def load_identity(folder: Folder, server: Server) -> Identity | None:
    """None for a station without TLS. Raises FileError."""
    if not (server.certificate_file and server.key_file):
        return None
    import ssl  # OpenSSL, only where there is TLS

    certificate, key = folder.root / server.certificate_file, folder.root / server.key_file
    if not (own := _CERTIFICATE.search(read_text(certificate))):
        raise FileError(str(certificate), "holds no PEM certificate")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")  # OpenSSL would prompt for one
    except ssl.SSLError:
        problem = f"is not the key of {certificate.name}, as PEM and with no passphrase"
        raise FileError(str(key), problem) from None
    except OSError as error:
        raise FileError(str(key), error.strerror or str(error)) from None
    return Identity(context, own[0])


def self_signed(hosts: Sequence[str], days: int = VALID_DAYS) -> Made:
    """It cannot sign others, so whoever trusts it trusts this station and nothing more."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def alternative_name(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            if not _HOST_NAME.fullmatch(host):
                raise InputError(f"{host!r} is neither a host name nor an IP address") from None
            return x509.DNSName(host)

    names = x509.SubjectAlternativeName(map(alternative_name, hosts))
    key = ec.generate_private_key(ec.SECP256R1())
    public = key.public_key()
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"stationd {hosts[0]}"[:64])])
    begins = datetime.now(UTC) - timedelta(days=1)  # a client's clock may be behind
    expires = begins + timedelta(days=days)
    certificate = (
        x509.CertificateBuilder(
            subject, subject, public, x509.random_serial_number(), begins, expires
        )
        .add_extension(names, critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(public), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(public), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    return Made(
        certificate.public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        certificate.fingerprint(hashes.SHA256()).hex(":").upper(),
        expires,
    )
