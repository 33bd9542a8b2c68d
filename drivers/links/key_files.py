"""Reads the certificates, keys and passwords that `station.toml` names."""

from pathlib import Path

from cryptography import x509

from protocol.model import InputError

MAX_FILE_BYTES = 64 * 1024


def read_file(path: Path, key: str, *, secret: bool = False) -> bytes:
    try:
        status = path.stat()
        if not path.is_file() or status.st_size > MAX_FILE_BYTES:
            raise InputError(f"must be a file of at most {MAX_FILE_BYTES // 1024} KiB", key)
        if secret and status.st_mode & 0o007:
            raise InputError(f"{path.name} is open to every user; run chmod o= on it", key)
        return path.read_bytes()
    except OSError as error:
        # Not the name: a password typed here by mistake must not reach a log.
        raise InputError(f"its file cannot be read: {error.strerror}", key) from None


def is_der(path: Path) -> bool:
    return path.suffix.lower() == ".der"


def read_certificate(path: Path, key: str) -> x509.Certificate:
    content = read_file(path, key)
    parse = x509.load_der_x509_certificate if is_der(path) else x509.load_pem_x509_certificate
    try:
        return parse(content)
    except ValueError:
        raise InputError(
            f"{path.name} is not a certificate: PEM, or DER if named .der", key
        ) from None
