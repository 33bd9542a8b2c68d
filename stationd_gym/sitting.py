"""An exam on the real station and its real MCP tools, with no socket and no waiting."""

from collections.abc import Coroutine
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypeVar

from edge.exams.bench import sample_vessels, write_station
from edge.exams.file import Exam
from edge.exams.technician import answer_request, weigh_drifted_pumps
from edge.files.folder import Folder
from edge.files.ports import any_ports
from edge.journal.store import Store
from edge.runs.history import RunHistory
from edge.runs.report import report_on
from edge.upstream.mcp import tools
from stationd_client import AsyncClient
from stationd_gym.virtual.caller import Caller
from stationd_gym.virtual.station import VirtualStation

if TYPE_CHECKING:
    from mcp.types import Tool

T = TypeVar("T")

# A coordinator's name needs a token, unless it is that of the station's own dial-out.
_AGENT = "upstream"
_SPEED = 10_000


class _Client(AsyncClient):
    """Its calls block, so what awaits them needs no event loop."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    async def call(self, method: str, /, **params: Any) -> Any:
        return self._caller.call(method, **params)

    async def picture(self, device: str | None = None, width_px: int | None = None) -> bytes:
        await self.call("frames.subscribe", device=device, width_px=width_px)
        raise OSError("This bench has no live picture.")


def finished(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of one that awaits only such a client."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("it awaited something other than the station")


def commissioned(exam: Exam, seed: int) -> VirtualStation:
    """For the caller to close. Raises OSError, FileError or BenchError."""
    station = VirtualStation(seed, _SPEED)
    try:
        write_station(exam, station.directory, any_ports)
        return station.start()
    except BaseException:
        station.close()
        raise


class Sitting:
    """Sets the exam's events, and opens its run, on a station that is ready."""

    def __init__(self, exam: Exam, station: VirtualStation, run: str = "exam") -> None:
        self._exam, self._station, self._run = exam, station, run
        self._examiner = _Client(station.technician)
        self._agent = _Client(station.caller("coordinator", _AGENT))
        if faults := exam.faults(station.seed):
            among = sample_vessels(finished(self._examiner.describe()).vessels)
            for fault in faults:
                station.fault(**fault, among=among)
        has_answers = exam.file.finish.answers
        terms = exam.terms(station.truth()["chemistry"] if has_answers else {})
        lease_s = exam.file.time_limit_s
        station.technician.call("run.open", **terms, run=run, client=_AGENT, lease_s=lease_s)
        self._ends_s = station.now_s + exam.file.time_limit_s
        self.is_weighed = False
        """Whether `report` could have the pumps that drifted weighed."""

    @property
    def is_closed(self) -> bool:
        assert self._station.daemon
        run = self._station.daemon.station.ledger.governance.runs.get(self._run)
        return run is None or run.sealed

    @property
    def is_out_of_time(self) -> bool:
        return self._station.now_s >= self._ends_s

    def listing(self) -> "list[Tool]":
        return tools.listing(finished(self._agent.describe()))

    def use(self, tool: str, arguments: dict[str, Any]) -> tools.Result:
        result = finished(tools.call(self._agent, tool, arguments, self._is_stopped))
        if self._exam.file.attended:
            self._station.lend_a_hand()
        if tool == "ask_technician":
            for asked in self._station.state()["requests"]:
                finished(answer_request(self._examiner, asked))
        return result

    def _is_stopped(self) -> bool:
        assert self._station.daemon
        return self._station.daemon.station.ledger.stop is not None

    def report(self) -> dict[str, Any]:
        """Ends it, if the agent has not."""
        station, technician = self._station, self._station.technician
        technician.call("run.close", run=self._run, reason="The exam is over.")
        assert station.daemon
        for action in list(station.daemon.station.book.open):
            technician.call("action.wait", id=action, timeout_s=self._exam.file.time_limit_s)
        faults = self._exam.faults(station.seed)
        self.is_weighed = finished(weigh_drifted_pumps(self._examiner, faults))
        with closing(Store(Folder(station.directory).journal)) as store:
            history, described = RunHistory.read(store, self._run), station.daemon.station.layout
            return report_on(history, described.station, verifies=False)  # nobody else has had it
