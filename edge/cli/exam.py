"""`stationd exam`."""

import asyncio
import json
import secrets
import shutil
import signal
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.cli.common import BAD_INPUT, REFUSED, fail, reporting, say, station_folder
from edge.cli.report import report
from edge.cli.upstream import require_extra

if TYPE_CHECKING:
    from edge.exams.bench import Bench
    from edge.exams.file import Exam

_GUESSABLE_BELOW = 2**40

Which = Annotated[
    str, typer.Argument(metavar="EXAM", help="A shipped exam's name, or an exam's file.")
]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=2**63 - 1, help="Chooses the simulated bench, in place of the file's."),
]


def list_exams() -> None:
    """Name the exams that ship with stationd, and their files."""
    from edge.exams.file import shipped_exams
    from edge.files.bundled import EXAMS

    for name in shipped_exams():
        say(f"{name:18}{EXAMS / name}.toml")


def run(
    which: Which,
    agent: Annotated[
        list[str] | None,
        typer.Argument(
            help="After `--`, the agent's command, in which {url} and {task} are filled in. "
            "If left out, the address is printed for an agent that connects by itself."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The folder to write to. The run's name, if left out.")
    ] = None,
    seed: Seed = None,
    speed: Annotated[
        float, typer.Option(min=1, max=1000, help="Of the simulated bench, against real time.")
    ] = 100,
    on: Annotated[
        Path | None,
        typer.Option(help="The folder of a running station, to use in place of the exam's own."),
    ] = None,
    listen: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Serve /mcp there to anyone, and not at a secret address on loopback.",
        ),
    ] = None,
) -> None:
    """Set an exam for an MCP agent, and write its report, scores and trajectory. Exits with 1
    unless the agent passes."""
    require_extra("mcp")
    from edge.exams.bench import Bench, is_simulated, simulated_bench
    from edge.exams.file import load_exam

    # However it is ended, the bench's processes must end with it.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with reporting(), ExitStack() as stack:
        exam = load_exam(which)
        if agent and not shutil.which(agent[0]):
            fail(f"There is no command '{agent[0]}' to start as the agent.", BAD_INPUT)
        if out and out.exists() and (not out.is_dir() or any(out.iterdir())):
            fail(f"{out} already exists; choose another folder.", BAD_INPUT)
        listening = stack.enter_context(socket.create_server(_address(listen)))
        path = "/mcp" if listen else f"/{secrets.token_urlsafe(24)}/mcp"
        if on or not is_simulated(exam.station):
            _require_no_simulator(exam, seed, listen)
            bench = Bench(station_folder(on or exam.station))
        else:
            say("Starting a simulated bench, and commissioning it. No hardware is used.")
            bench = stack.enter_context(simulated_bench(exam, _seed(exam, seed), speed))
        name, ended = _sit(exam, bench, listening, path, agent or [])
        result = _write_results(exam, bench, name, ended, out or Path(name))
    _tell(result)
    raise typer.Exit(0 if result["passed"] else REFUSED)


def harbor(
    which: Which,
    out: Annotated[Path, typer.Argument(help="The task's folder, which must be new.")],
    seed: Seed = None,
) -> None:
    """Write an exam as a Harbor task."""
    require_extra("mcp")
    from edge.exams.file import load_exam
    from edge.exams.harbor import write_task

    with reporting():
        exam = load_exam(which)
        write_task(exam, _seed(exam, seed), out)
    say(f"Wrote {out}. Its environment/lab holds the seed, so keep it from the agent.")


def _seed(exam: "Exam", given: int | None) -> int:
    """A drawn one is too large to find by trying each against what was measured."""
    seed = exam.file.seed if given is None else given
    if seed is not None and seed < _GUESSABLE_BELOW:
        say(
            f"An agent that runs programs can find the seed {seed} by trying each. "
            "Leave it out, and a large one is drawn."
        )
    return secrets.randbits(53) if seed is None else seed


def _address(listen: str | None) -> tuple[str, int]:
    host, _, port = (listen or "127.0.0.1:0").rpartition(":")
    if not (host and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        fail(f"--listen: must be such as 127.0.0.1:8000, not '{listen}'", BAD_INPUT)
    return host, int(port)


def _require_no_simulator(exam: "Exam", seed: int | None, listen: str | None) -> None:
    asked = {
        "--seed": seed is not None,
        "--listen": listen,
        "[[event]]": exam.file.event,
        "An answer's `truth`": any(each.truth for each in exam.file.finish.answers.values()),
    }
    for what in filter(asked.get, asked):
        fail(f"{what} is only for a simulated bench that the exam starts itself.", BAD_INPUT)


def _sit(
    exam: "Exam", bench: "Bench", listening: socket.socket, path: str, agent: list[str]
) -> tuple[str, str]:
    from edge.exams.sitting import Candidate, sit
    from stationd_client import AccessError, StationError

    try:
        return asyncio.run(sit(exam, bench, Candidate(listening, path, agent), say))
    except (AccessError, StationError) as error:
        fail(str(error), BAD_INPUT)


def _write_results(exam: "Exam", bench: "Bench", run: str, ended: str, out: Path) -> dict[str, Any]:
    from edge.exams.results import result_of
    from edge.service.backup import back_up

    report(run, out, bench.folder.root)
    result = result_of(exam.name, bench.seed, ended, json.loads((out / "report.json").read_bytes()))
    (out / "scores.json").write_text(json.dumps(result, indent=1), encoding="utf-8")
    typer.echo(out / "scores.json")
    if bench.control_url:  # its folder is about to go, and the journal is the evidence
        back_up(bench.folder, out / "station.zip")
    return result


def _tell(result: dict[str, Any]) -> None:
    say("  ".join(f"{name} {score:.2f}" for name, score in result["scores"].items()))
    for reason in result["reasons"]:
        say(f"✗ {reason}")
    where = " on a simulated bench" if result["simulated"] else ""
    say(f"{'Passed' if result['passed'] else 'Not passed'}{where}.")


def register(app: typer.Typer) -> None:
    exams = typer.Typer(help="Set exams for agents.", no_args_is_help=True)
    exams.command("list")(list_exams)
    exams.command()(run)
    exams.command()(harbor)
    app.add_typer(exams, name="exam")
