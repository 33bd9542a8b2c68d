"""The keys and credentials of an OPC UA session. `station.toml` names their files and no more,
because its text goes into the journal."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from asyncua import Client, ua
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic import Field, model_validator

from drivers.links.key_files import is_der, read_certificate, read_file
from protocol.model import InputError, Model, Reference

LEAST_KEY_BITS, MOST_KEY_BITS = 2048, 4096

File = Annotated[str, Field(min_length=1)]


class Security(Model):
    """Basic256Sha256, signed and encrypted. Files are PEM, or DER if named .der."""

    server_certificate: File
    """The one certificate that the server may have."""
    certificate: File
    """The station's own, which the server must trust."""
    private_key: File
    """The key of that certificate. The file must be closed to other users."""
    user: Reference | None = None
    """The user to log in as. Give it together with `password_file`."""
    password_file: File | None = None
    """Holds that user's password. The file must be closed to other users."""

    @model_validator(mode="after")
    def _has_whole_credentials(self) -> Self:
        if (self.user is None) != (self.password_file is None):
            raise InputError("give both user and password_file, or neither")
        return self


class SessionOptions(Model):
    security: Security | None = None
    """Left out, the session is anonymous and unencrypted."""


@dataclass(frozen=True)
class Credentials:
    server: x509.Certificate
    own: x509.Certificate
    application_uri: str
    key: rsa.RSAPrivateKey = field(repr=False)
    user: str | None
    password: str | None = field(repr=False)

    def apply(self, client: Client) -> None:
        client.application_uri = self.application_uri
        client.security_policy = SecurityPolicyBasic256Sha256(
            self.server, self.own, self.key, ua.MessageSecurityMode.SignAndEncrypt
        )
        client.uaclient.set_security(client.security_policy)
        if self.user:
            client.set_user(self.user)
            client.set_password(self.password)


def load(security: Security, folder: Path) -> Credentials:
    """Raises InputError, which never quotes a file's content."""
    try:
        server = _certificate(folder / security.server_certificate, "server_certificate")
        own = _certificate(folder / security.certificate, "certificate")
        key = _private_key(folder / security.private_key, own)
        password = _password(folder / security.password_file) if security.password_file else None
        return Credentials(server, own, _application_uri(own), key, security.user, password)
    except InputError as error:
        raise error.under("options", "security") from None


def mismatch(
    credentials: Credentials | None, endpoints: list[ua.EndpointDescription]
) -> str | None:
    """Why none of a server's endpoints will do, if that is so."""
    if credentials is None:
        is_open = any(each.SecurityMode == ua.MessageSecurityMode.None_ for each in endpoints)
        return None if is_open else "takes only secure sessions; give options.security"
    offered = [
        each.ServerCertificate or b""
        for each in endpoints
        if each.SecurityPolicyUri == SecurityPolicyBasic256Sha256.URI
        and each.SecurityMode == ua.MessageSecurityMode.SignAndEncrypt
    ]
    if not offered:
        return "does not offer Basic256Sha256 with SignAndEncrypt"
    pinned = credentials.server.public_bytes(serialization.Encoding.DER)
    if not any(chain.startswith(pinned) for chain in offered):
        return "has a certificate other than options.security.server_certificate"
    return None


def _certificate(path: Path, key: str) -> x509.Certificate:
    certificate = read_certificate(path, key)
    public = certificate.public_key()
    if not (
        isinstance(public, rsa.RSAPublicKey) and LEAST_KEY_BITS <= public.key_size <= MOST_KEY_BITS
    ):
        raise InputError(f"needs an RSA key of {LEAST_KEY_BITS} to {MOST_KEY_BITS} bits", key)
    return certificate


def _private_key(path: Path, certificate: x509.Certificate) -> rsa.RSAPrivateKey:
    content = read_file(path, "private_key", secret=True)
    parse = (
        serialization.load_der_private_key if is_der(path) else serialization.load_pem_private_key
    )
    try:
        key = parse(content, None)
    except (ValueError, TypeError):
        problem = f"{path.name} is not a key without a passphrase: PEM, or DER if named .der"
        raise InputError(problem, "private_key") from None
    if not isinstance(key, rsa.RSAPrivateKey) or key.public_key() != certificate.public_key():
        raise InputError("is not the key of certificate", "private_key")
    return key


def _password(path: Path) -> str:
    try:
        lines = read_file(path, "password_file", secret=True).decode("utf-8-sig").strip("\r\n")
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text", "password_file") from None
    if not lines or "\n" in lines:
        raise InputError(f"{path.name} must hold the password alone, on one line", "password_file")
    return lines


def _application_uri(certificate: x509.Certificate) -> str:
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                return uri
    raise InputError("needs a URI in its subjectAltName, as OPC UA requires", "certificate")
