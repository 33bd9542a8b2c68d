"""How a SiLA server proves who it is: by the one certificate that `station.toml` names."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pydantic import Field

from drivers.links.key_files import read_certificate
from protocol.model import InputError, Model

_KEYS = ("options", "security", "server_certificate")


class Security(Model):
    server_certificate: Annotated[str, Field(min_length=1)]
    """The server's own. PEM, or DER if named .der."""


class ChannelOptions(Model):
    security: Security | None = None
    """Required, unless `unencrypted` is true."""
    unencrypted: bool = False
    """In place of `security`. Anyone on the network can then pass for the server."""


@dataclass(frozen=True)
class Pin:
    pem: bytes
    name: str
    """One that the certificate gives. The key proves the server, so its address need not be one."""
    valid: tuple[datetime, datetime]


def load(options: ChannelOptions, folder: Path) -> Pin | None:
    """None for plain text. Raises InputError."""
    if options.unencrypted and options.security:
        raise InputError("cannot go with options.security", "options", "unencrypted")
    if options.unencrypted:
        return None
    if options.security is None:
        problem = "is required: the server's certificate. For no TLS: options.unencrypted = true"
        raise InputError(problem, *_KEYS)
    try:
        certificate = read_certificate(folder / options.security.server_certificate, _KEYS[-1])
    except InputError as error:
        raise error.under(*_KEYS[:-1]) from None
    valid = certificate.not_valid_before_utc, certificate.not_valid_after_utc
    return Pin(certificate.public_bytes(Encoding.PEM), _a_name_in(certificate), valid)


def _a_name_in(certificate: x509.Certificate) -> str:
    names: list[str] = []
    for extension in certificate.extensions:
        if isinstance(given := extension.value, x509.SubjectAlternativeName):
            names += (each.replace("*", "any") for each in given.get_values_for_type(x509.DNSName))
            addresses = map(str, given.get_values_for_type(x509.IPAddress))
            names += (f"[{each}]" if ":" in each else each for each in addresses)
    common = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    names += (str(each.value) for each in common)
    if not names:
        raise InputError("names no server, in its subjectAltName or its CN", *_KEYS)
    return names[0]
