"""The asyncio client."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self
from uuid import uuid4

from stationd_client.address import Address, Where
from stationd_client.errors import StationError
from stationd_client.link import Link
from stationd_client.results import Check, Description, Record, Run, State
from stationd_client.streams import AsyncEvents, Streams

Steps = Sequence[Mapping[str, Any]]

PATIENCE_S = 60.0
_PAGE = 200


class AsyncClient:
    """`async with AsyncClient() as station:`

    `where` is a URL or a station's folder: $STATIOND_URL, $STATIOND_DIR or the current folder, if
    left out. `token` is $STATIOND_TOKEN and `ca_file` is $STATIOND_CA_FILE, if left out. A call
    waits up to `patience_s` for a lost station to come back, then raises Unreachable.
    """

    def __init__(
        self,
        where: Where | None = None,
        *,
        token: str | None = None,
        ca_file: Where | None = None,
        patience_s: float = PATIENCE_S,
    ) -> None:
        address = Address(where, token, ca_file)
        self._use(Link(address.dial, str(address), patience_s))

    def _use(self, link: Link) -> None:
        self._link, self._streams = link, Streams(link)

    def __repr__(self) -> str:
        return f"<station at {self._link.name}, {'' if self._link.is_up else 'not '}connected>"

    async def __aenter__(self) -> Self:
        """A wrong address or token fails here, at once."""
        await self._link.connection(patient=False)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the connection. Actions that were admitted go on."""
        await self._link.close()

    async def call(self, method: str, /, **params: Any) -> Any:
        """Any method. If the connection breaks, one that is not safe to repeat raises ReplyLost."""
        return await self._link.call(method, params)

    async def describe(self) -> Description:
        """Devices, vessels, reagents, rules and the JSON Schema of the steps."""
        return Description(await self.call("station.describe"))

    async def state(self) -> State:
        """The mode, vessels, calibrations, sensors and queue."""
        return State(await self.call("station.state"))

    async def stop(self, reason: str = "no reason given") -> State:
        """Halts the bench. Only a technician can reset it."""
        return State(await self.call("station.stop", reason=reason))

    async def check(self, steps: Steps, *, overlap: bool = False) -> Check:
        """Judges the steps and predicts their outcome. Moves nothing."""
        return Check(await self.call("action.check", steps=steps, **_if_set(overlap)))

    async def submit(
        self,
        steps: Steps,
        *,
        id: str | None = None,
        reasoning: str | None = None,
        overlap: bool = False,
    ) -> Record:
        """Returns once the action is admitted or refused. An `id` of your own makes it safe to
        run the same script again: the station answers a known id with its record. With `overlap`
        it may run beside actions that touch nothing of its own."""
        return await self._submit(steps, id, reasoning, wait=False, overlap=overlap)

    async def execute(
        self,
        steps: Steps,
        *,
        id: str | None = None,
        reasoning: str | None = None,
        overlap: bool = False,
    ) -> Record:
        """As `submit`, and returns the final record."""
        return await self._submit(steps, id, reasoning, wait=True, overlap=overlap)

    async def get(self, id: str) -> Record:
        """The action's record as it is now."""
        return Record(await self.call("action.get", id=id))

    async def wait(self, id: str, timeout_s: float | None = None) -> Record:
        """The final record, or after `timeout_s` the record as it then is."""
        return Record(await self.call("action.wait", id=id, timeout_s=timeout_s))

    async def cancel(self, id: str, reason: str | None = None) -> Record:
        """Cancels an action. It takes effect between steps."""
        return Record(await self.call("action.cancel", id=id, reason=reason))

    async def actions(self, limit: int = 50) -> list[Record]:
        """The latest records of every client, newest first."""
        return [Record(each) for each in await self._latest("action.list", "actions", limit)]

    async def replace_labware(
        self,
        labware: str,
        *,
        barcode: str | None = None,
        missing: Sequence[str] = (),
        reason: str = "replaced",
    ) -> State:
        """For a loader or a technician: records a fresh plate, or a rack less its `missing`."""
        given = {"labware": labware, "barcode": barcode, "missing": list(missing)}
        return State(await self.call("labware.replace", **given, reason=reason))

    async def locate_labware(self, labware: str, site: str | None, reason: str = "seen") -> State:
        """For a loader or a technician: records where it really is. None is off the bench."""
        return State(await self.call("labware.locate", labware=labware, site=site, reason=reason))

    async def open_run(
        self,
        task: str,
        *,
        id: str | None = None,
        target: Mapping[str, Any] | None = None,
        max_samples: int | None = None,
        lease_s: float | None = None,
        plan: Steps | None = None,
        rules: str | None = None,
        client: str | None = None,
        blind: bool = False,
        max_checks: int | None = None,
        finish: Mapping[str, Any] | None = None,
    ) -> Run:
        """Takes sole use of the station. Until the run is closed, every action of this token is in
        it. `target` is such as `{"lab": [60, 20, -10]}`, and `rules` is a whole rules file.
        A person opens it for the coordinator that `client` names."""
        given = {"task": task, "target": target, "max_samples": max_samples, "plan": plan}
        given |= {"run": new_id() if id is None else id, "rules": rules}
        more: dict[str, Any] = {"client": client, "blind": blind or None, "max_checks": max_checks}
        more |= {"finish": finish, "lease_s": lease_s}
        chosen = {key: value for key, value in more.items() if value is not None}
        return Run(await self.call("run.open", **given, **chosen))

    async def history(self, run: str | None = None) -> Run:
        """A run with all its samples and actions. Your open one, if left out."""
        actions: list[Any] = []
        after = 0
        while after is not None:
            page = await self.call("run.history", run=run, limit=_PAGE, after=after)
            actions += page["actions"]
            run, after = page["run"], page.pop("next")
        while (further := page.pop("samples_next", None)) is not None:
            rest = await self.call("run.history", run=run, limit=1, samples_after=further)
            page["samples"] += rest["samples"]
            page["samples_next"] = rest["samples_next"]
        return Run(page, actions=actions)

    async def renew_run(self, run: str | None = None, *, max_samples: int | None = None) -> Run:
        """Starts the lease afresh, as every action does, and may change the budget."""
        return Run(
            await self.call("run.renew", run=await self._named(run), max_samples=max_samples)
        )

    async def close_run(
        self, run: str | None = None, *, claim: Mapping[str, Any] | None = None, reason: str = ""
    ) -> Run:
        """A claim is such as `{"action": record.id, "results": {"lab": lab}}`. The station checks
        it against its journal, once, and gives a `verdict`."""
        return Run(
            await self.call("run.close", run=await self._named(run), claim=claim, reason=reason)
        )

    async def runs(self, limit: int = 50) -> list[Run]:
        """The latest runs of every client, newest first."""
        return [Run(each) for each in await self._latest("run.list", "runs", limit)]

    async def events(self, *topics: str, after: int | None = None) -> AsyncEvents:
        """`async for event in await station.events("action"):` gives what happens from now on, or
        from just past the sequence number `after`. With no topics: action, observation, station."""
        if "frame" in topics:
            raise ValueError("frames are not in the journal and cannot be resumed; use `picture`")
        if after is None:
            after = int((await self.state())["journal"]["seq"])
        wanted = frozenset(topics or ("action", "observation", "station"))
        stream = AsyncEvents(self._streams, wanted, after)
        await self._streams.join(stream)
        return stream

    async def picture(self, device: str | None = None, width_px: int | None = None) -> bytes:
        """What a camera sees now, as a JPEG. Nothing moves, and nothing is recorded."""
        return await self._streams.picture({"device": device, "width_px": width_px})

    async def artifact(self, link: str | Mapping[str, Any]) -> bytes:
        """One of an observation's `artifacts`, or its SHA-256. The content is checked."""
        digest, content = link if isinstance(link, str) else link["sha256"], bytearray()
        offset = 0
        while offset is not None:
            part = await self.call("artifact.get", sha256=digest, offset=offset)
            content += base64.b64decode(part["base64"])
            offset = part["next"]
        if hashlib.sha256(content).hexdigest() != digest:
            raise OSError(f"the station's copy of artifact {digest} is damaged")
        return bytes(content)

    async def _named(self, run: str | None) -> str:
        return str((await self.call("run.history", limit=1))["run"]) if run is None else run

    async def _latest(self, method: str, key: str, limit: int) -> list[Any]:
        found: list[Any] = []
        before = None
        while len(found) < limit:
            page = await self.call(method, limit=min(limit - len(found), _PAGE), before=before)
            found += page[key]
            if (before := page["next"]) is None:
                break
        return found

    async def _submit(
        self, steps: Steps, id: str | None, reasoning: str | None, *, wait: bool, overlap: bool
    ) -> Record:
        id = new_id() if id is None else id
        with naming(id):
            return Record(
                await self.call(
                    "action.submit",
                    id=id,
                    steps=steps,
                    reasoning=reasoning,
                    wait=wait,
                    **_if_set(overlap),
                )
            )


def _if_set(overlap: bool) -> dict[str, Any]:
    """A station at 1.0 refuses a parameter that it does not know."""
    return {"overlap": True} if overlap else {}


def new_id() -> str:
    return uuid4().hex


@contextmanager
def naming(id: str) -> Iterator[None]:
    """Without its id, nobody could find out what became of an action."""
    try:
        yield
    except (StationError, TypeError):
        raise
    except BaseException as error:
        note = f"Action {id} may be under way: get, wait for or cancel it by that id."
        if note not in getattr(error, "__notes__", ()):
            error.add_note(note)
        raise
