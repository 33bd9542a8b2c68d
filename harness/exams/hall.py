"""An exam on the real station and its real MCP tools, with no socket and no waiting."""

from contextlib import contextmanager, suppress

from edge.exams.bench import sample_vessels, write_station
from edge.upstream.mcp import tools as mcp_tools
from harness.virtual import VirtualStation, internals
from stationd_client import AsyncClient


class ToolError(Exception):
    pass


class _Client(AsyncClient):
    """Its calls block, so what awaits them needs no event loop."""

    def __init__(self, caller):
        self._caller = caller

    async def call(self, method, /, **params):
        return self._caller.call(method, **params)


@contextmanager
def commissioned(exam, seed):
    with VirtualStation(seed=seed, files={"rules.toml": ""}) as station:
        (station.directory / "rules.toml").unlink()
        write_station(exam, station.directory)
        yield station.start()


def sit(exam, station, planner, run="exam"):
    """Returns the report."""
    among = sample_vessels(station.observer.call("station.describe")["vessels"])
    for fault in exam.faults(station.seed):
        station.fault(**fault, among=among)
    terms = exam.terms(station.truth()["chemistry"])
    station.technician.call("run.open", **terms, run=run, client="coordinator")
    client = _Client(station.coordinator)

    async def tools(name, arguments):
        result = await mcp_tools.call(client, name, arguments)
        if result.structured_content is None:
            raise ToolError(result.content[0].text)
        return result.structured_content

    with suppress(StopIteration):
        planner(tools).send(None)
        raise AssertionError("the planner awaited something other than its tools")
    station.technician.call("run.close", run=run)
    return internals.report(station.directory, run)
