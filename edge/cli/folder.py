"""`stationd init` and `stationd check`."""

import os
from typing import Annotated

import typer

from edge.cli.common import HERE, Dir, reporting, station_folder


def init(
    example: Annotated[
        str, typer.Option(help="colour, ph, pka, sequence, opentrons, coupling or quantum-dots.")
    ] = "colour",
    directory: Dir = HERE,
) -> None:
    """Write an example station, with its rules and its simulated bench."""
    from edge.files.examples import write_example

    with reporting():
        written = write_example(example, directory)
    typer.echo(f"Wrote {', '.join(written)} in {directory.absolute()}.")
    typer.echo(
        "To try it on the simulated bench, in that folder:\n"
        "  stationd sim --speed 50 &\n"
        "  stationd run &\n"
        "  export STATIOND_TOKEN=$(stationd token add technician --role technician)\n"
        "  stationd commission    # once both have started"
    )


def check(directory: Dir = HERE) -> None:
    """Validate the folder, without opening a device."""
    from edge.api.tls import load_identity
    from edge.api.tokens import Tokens
    from edge.files.rules_file import parse_rules, read_rules
    from edge.files.station_file import load_station
    from edge.journal.mark import require_journal
    from edge.journal.replay import stored_ledger
    from edge.planning.rule_examples import require_passing
    from edge.upstream.dial_out import DialOut
    from interlocks.continuity import questions

    folder = station_folder(directory)
    with reporting():
        layout = load_station(folder).layout
        rules = parse_rules(read_rules(folder.rules_file), layout)
        require_journal(folder)
        require_passing(rules, layout, ledger := stored_ledger(folder.journal))
        if os.access(folder.root, os.W_OK):  # the secrets are closed to those who only read
            Tokens(folder).holders()
            load_identity(folder, layout.station.server)
            if layout.station.upstream:
                DialOut(folder, layout.station.upstream)
    typer.echo(
        f"{layout.station.name} is valid: {len(layout.devices)} devices, {len(layout.vessels)} "
        f"vessels, {len(rules.file.rule)} rules, {len(rules.file.test)} examples."
    )
    for question in questions(ledger, layout):
        typer.echo(f"It will start stopped. {question.message} {question.remedy}")
    for name in layout.may_move_material:
        typer.echo(
            f"Warning: {name} has controls, and does not say whether they move material. If one "
            "runs a pump or opens a valve, the ledger will not see what flows. Give it "
            "moves_material = true or false, or a list of the controls that do."
        )
    if layout.guard is None:
        typer.echo("It has no guard: nothing cuts actuator power if the daemon dies.")


def register(app: typer.Typer) -> None:
    app.command()(init)
    app.command()(check)
