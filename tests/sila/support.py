"""SiLA servers on other people's libraries, each in a process of its own."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LIBRARIES = ("sila2", "unitelabs")
UUID = "2e0c8f6a-51d3-4b7e-9a44-0c1f5d7b3a90"
PAGE = Path(__file__).parents[2] / "docs/sila.md"
SCAN = """
[measurements.od600]
feature = "org.example/lab/Incubator/v1"
command = "Scan"
well = "Well"
arguments = { Light = 600 }
max = 1
within_s = 60
"""


def example(holding):
    blocks = re.findall(r"(?s)```\w+\n(.*?)```", PAGE.read_text())
    (block,) = [block for block in blocks if holding in block]
    return block


def certify(path, issuer=None, days=1, name="instrument.example", ip=None):
    """Writes a certificate and its key. It does not name the address that the server is at."""
    key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, signed_by = issuer or (key, subject)
    known_as = x509.IPAddress(ip_address(ip)) if ip else x509.DNSName(name)
    now = datetime.now(UTC)
    validity = now - timedelta(days=2), now + timedelta(days=days)
    builder = x509.CertificateBuilder(
        signed_by, subject, key.public_key(), x509.random_serial_number(), *validity
    ).add_extension(x509.SubjectAlternativeName([known_as]), critical=False)
    path.write_bytes(builder.sign(signer, hashes.SHA256()).public_bytes(pem))
    plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    path.with_suffix(".key").write_bytes(key.private_bytes(pem, *plain))
    return key, subject


class Served:
    def __init__(self, library, certificate):
        self.library, self.certificate, self.port = library, certificate, 0

    def start(self):
        files = [self.certificate.with_suffix(".key"), self.certificate] if self.certificate else []
        script = Path(__file__).with_name("servers") / f"on_{self.library}.py"
        self.process = subprocess.Popen(
            [sys.executable, script, str(self.port), *files],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.port = json.loads(self.process.stdout.readline())["port"]
        self.address = f"sila://127.0.0.1:{self.port}"

    def set(self, **changes):
        """Gives the instrument's state."""
        print(json.dumps(changes), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __getitem__(self, key):
        return self.set()[key]

    def kill(self):
        self.process.kill()
        self.process.communicate()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@contextmanager
def serving(library, certificate=None):
    served = Served(library, certificate)
    try:
        served.start()
        yield served
    finally:
        served.kill()


@contextmanager
def both_libraries(folder):
    """One signs its own certificate. The other has one from an authority that is not pinned."""
    certify(folder / "sila2.pem", ip="127.0.0.2")
    certify(folder / "unitelabs.pem", certify(folder / "authority.pem", name="authority.example"))
    with (
        serving("sila2", folder / "sila2.pem") as first,
        serving("unitelabs", folder / "unitelabs.pem") as second,
    ):
        yield {"sila2": first, "unitelabs": second}
