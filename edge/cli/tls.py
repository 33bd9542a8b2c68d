"""`stationd tls`."""

import socket
from typing import Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting, station_folder
from edge.files.folder import write_atomically

CERTIFICATE_FILE, KEY_FILE = "certificate.pem", "key.pem"

commands = typer.Typer(help="The server's certificate.", no_args_is_help=True)


@commands.command()
def create(
    hosts: Annotated[
        list[str] | None,
        typer.Argument(help="Names and addresses that clients use, beside this PC's own name."),
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace the present one.")] = False,
    directory: Dir = HERE,
) -> None:
    """Make a self-signed certificate and its key."""
    from edge.api.tls import self_signed

    root = station_folder(directory).root
    certificate, key = root / CERTIFICATE_FILE, root / KEY_FILE
    if not replace and (certificate.exists() or key.exists()):
        fail(f"{root.absolute()} already has a certificate or key; use --replace.", BAD_INPUT)
    names = [*(hosts or []), socket.gethostname(), "localhost", "127.0.0.1", "::1"]
    with reporting():
        made = self_signed(list(dict.fromkeys(names)))
        write_atomically(key, made.key, 0o600)
        write_atomically(certificate, made.certificate)
    typer.echo(
        f"Wrote {certificate.absolute()}, valid until {made.expires:%Y-%m-%d}.\n"
        f"It is for: {', '.join(dict.fromkeys(names))}\n"
        f"SHA-256 fingerprint: {made.fingerprint}\n"
        "Give clients a copy. Put these under [server] in station.toml, and restart the daemon:\n\n"
        f'certificate_file = "{CERTIFICATE_FILE}"\nkey_file = "{KEY_FILE}"'
    )


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="tls")
