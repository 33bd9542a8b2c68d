"""`stationd rules`: the safety officer's tools. Only `apply` needs the running station."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.common import BAD_INPUT, HERE, Dir, fail, reporting, say, station_folder
from edge.cli.remote import with_station
from edge.files.folder import Folder

if TYPE_CHECKING:
    from edge.files.rules_file import Rules
    from protocol.layout import Layout
    from stationd_client.connection import Connection

commands = typer.Typer(help="Test, review, compare and apply rules.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(metavar="FILE", help="A whole rules file.")]
OwnOrFile = Annotated[
    Path | None, typer.Argument(metavar="[FILE]", help="The station's own, if left out.")
]

_MARKS = {"passed": "✓", "failed": "✗", "untested": "?"}
_HEADINGS = {
    "looser": "Looser",
    "both": "Looser in some cases and tighter in others",
    "tighter": "Tighter",
    "neither": "Neither looser nor tighter",
}


@commands.command()
def test(file: OwnOrFile = None, directory: Dir = HERE) -> None:
    """Run the examples in a rules file."""
    from edge.journal.replay import stored_ledger
    from edge.planning.rule_examples import cautions, run_examples

    folder = station_folder(directory)
    with reporting():
        layout, rules = _load(folder, file or folder.rules_file)
        examples = run_examples(rules, layout, stored_ledger(folder.journal))
    for example in examples:
        say(f"{_MARKS[example.result]} {example.name}: {example.detail}")
    for caution in cautions(rules, layout):
        say(f"Caution: {caution}")
    results = [example.result for example in examples]
    counts = ", ".join(f"{results.count(word)} {word}" for word in _MARKS if word in results)
    typer.echo(f"The {len(rules.file.rule)} rules are valid. Examples: {counts or 'none'}.")
    if "failed" in results:
        fail("These rules cannot be applied while an example fails.")


@commands.command()
def review(
    file: OwnOrFile = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail if a rule is missing.")] = False,
    directory: Dir = HERE,
) -> None:
    """Say what the station could do that no rule covers, and draft each missing rule."""
    from edge.files.rules_file import is_unwritten, no_rules
    from edge.files.station_file import load_station
    from edge.journal.replay import stored_ledger
    from edge.planning.rule_review import review_rules
    from edge.planning.rule_review_text import review_text

    folder = station_folder(directory)
    with reporting():
        if is_first := not file and is_unwritten(folder.rules_file):
            layout, rules = load_station(folder).layout, no_rules()
        else:
            layout, rules = _load(folder, file or folder.rules_file)
        found = review_rules(rules, layout, stored_ledger(folder.journal))
    say((f"format = {rules.file.format}\n" if is_first else "") + review_text(found))
    if strict and found.drafts:
        fail(f"Missing rules: {len(found.drafts)}.")


@commands.command()
def diff(
    file: File,
    actions: Annotated[int, typer.Option(min=0, help="How many past actions to replay.")] = 1000,
    directory: Dir = HERE,
) -> None:
    """Say what gets looser and tighter, and which past actions would get another verdict."""
    from edge.journal.replay import stored_ledger
    from edge.journal.store import Store
    from edge.planning.rule_examples import run_examples
    from edge.planning.rule_replay import Replay, replay_verdicts
    from interlocks.rule_changes import rule_changes

    folder, replay = station_folder(directory), Replay()
    with reporting():
        layout, new = _load(folder, file)
        old, known = _in_force(folder, layout), stored_ledger(folder.journal)
        examples = run_examples(new, layout, known)
        if folder.journal.exists():
            with closing(Store(folder.journal)) as store:
                taught = layout.taught(known.deck.offsets_mm)
                replay = replay_verdicts(store, taught, old, new, actions)
    changes = rule_changes(old.file.rule, new.file.rule, layout)
    for direction, heading in _HEADINGS.items():
        if lines := [f"  {c.rule}: {c.text}" for c in changes if c.direction == direction]:
            say("\n".join([f"{heading}:", *lines]))
    if not changes:
        typer.echo("No rule changes.")
    else:
        typer.echo(
            f"{len(replay.changed)} of {replay.count} past actions would get another verdict."
        )
    for each in replay.changed:
        say(f"  {each.id!r} by {each.client}, {each.time}: {each.was} → {each.now}")
        say(f"    [{each.rule}] {each.message}")
    if failed := [f"'{e.name}' fails: {e.detail}" for e in examples if e.result == "failed"]:
        fail("\n  ".join(["These rules cannot be applied:", *failed]))


@commands.command()
def apply(
    file: File,
    reason: Annotated[str | None, typer.Option(help="Why. Stored in the journal.")] = None,
    directory: Dir = HERE,
) -> None:
    """Put a rules file in force on the running station. Needs a safety officer's token."""
    from edge.files.toml_file import read_text
    from interlocks.ledger.governance import RULES_FILE
    from stationd_client.connection import StationError

    with reporting():
        text = read_text(file)
    why = reason or f"applied from {file.name}"

    async def send(station: "Connection") -> str:
        try:
            return str((await station.call("rules.apply", text=text, reason=why))["hash"])
        except StationError as error:
            # The station calls any rules by its own file's name, and that is not the one to mend.
            before, named, mistake = str(error).partition(f"text: {RULES_FILE}")
            if before or not named:
                raise
            mistake = mistake.replace(f"\n{RULES_FILE}", f"\n{file.name}")
            fail(f"{file.name}{mistake}\nThe rules in force have not changed.", BAD_INPUT)

    typer.echo(f"The rules are in force. Their hash is {with_station(directory, send)}.")


@commands.command()
def schema() -> None:
    """Print the JSON Schema of a rules file, for an editor's completion."""
    from edge.files.rules_file import rules_schema

    typer.echo(json.dumps(rules_schema(), indent=2))


def _load(folder: Folder, file: Path) -> "tuple[Layout, Rules]":
    from edge.files.rules_file import parse_rules, read_rules
    from edge.files.station_file import load_station

    layout = load_station(folder).layout
    return layout, parse_rules(read_rules(file), layout, file.name)


def _in_force(folder: Folder, layout: "Layout") -> "Rules":
    """The last that were applied, since `rules.toml` itself may be the file being edited."""
    from edge.files.rules_file import parse_rules
    from edge.files.toml_file import read_text
    from edge.journal.store import Store

    if folder.journal.exists():
        with closing(Store(folder.journal)) as store:
            for row in store.newest("station", "rules_applied", 1):
                return parse_rules(json.loads(row.data)["text"], layout, "the rules in force")
    return parse_rules(read_text(folder.rules_file), layout)


def register(app: typer.Typer) -> None:
    app.add_typer(commands, name="rules")
