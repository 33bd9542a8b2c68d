"""What the station says. Each is the wire's JSON object as a dict, so that fields which this
client does not know are kept, with typed names for the usual ones and a short repr."""

from collections.abc import Callable, Mapping
from textwrap import shorten
from typing import Any, Generic, Self, TypeVar

from stationd_client.errors import NotDone

T = TypeVar("T")

_OPEN_STATUSES = ("waiting", "queued", "running")
_LINE = 96


class _Key(Generic[T]):
    def __init__(self, convert: Callable[[Any], T] = lambda value: value) -> None:
        self._convert = convert

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Mapping[str, Any] | None, owner: type) -> T:
        return self if result is None else self._convert(result.get(self._name))  # type: ignore[return-value]


def _each(kind: Callable[[Any], T]) -> Callable[[Any], list[T]]:
    return lambda items: [kind(item) for item in items or ()]


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return f"[{len(value)} values]" if len(value) > 4 else f"[{', '.join(map(_brief, value))}]"
    return "{…}" if isinstance(value, dict) else str(value)


def _fields(table: Mapping[str, Any], *left_out: str) -> str:
    shown = (key for key, value in table.items() if key not in left_out and value not in (None, []))
    return ", ".join(f"{key}={_brief(table[key])}" for key in shown)


def _lines(head: str, *details: object) -> str:
    return "\n  ".join([head, *(str(detail) for detail in details if detail)])


class Violation(dict[str, Any]):
    rule = _Key[str]()
    kind = _Key[str]()
    step = _Key[int]()
    message = _Key[str]()
    remedy = _Key[str]()

    def __repr__(self) -> str:
        return f"step {self.step} [{self.rule}]: {self.message.removesuffix('.')}. {self.remedy}"


class Observation(dict[str, Any]):
    """Its values go by its kind: `observation["lab"]`. They are None if the quality check fails."""

    step = _Key[int]()
    kind = _Key[str]()
    vessel = _Key[str | None]()
    artifacts = _Key[list[dict[str, Any]]](_each(dict))

    @property
    def passed(self) -> bool:
        return bool(self["qc"]["status"] == "passed")

    def __repr__(self) -> str:
        whereabouts = ("id", "step", "vessel", "labware")
        values = _fields(self, *whereabouts, "kind", "qc", "provenance", "artifacts")
        failure = f"failed its quality check: {'; '.join(self['qc'].get('reasons', []))}"
        subject = f"{self.kind} of {self.vessel}" if self.vessel else self.kind
        origin = self["provenance"]["kind"]
        return f"step {self.step} {subject} ({origin}): {values if self.passed else failure}"


class Record(dict[str, Any]):
    id = _Key[str]()
    status = _Key[str]()
    detail = _Key[str | None]()
    vessels = _Key[list[str | None]]()
    violations = _Key[list[Violation]](_each(Violation))
    observations = _Key[list[Observation]](_each(Observation))
    labware = _Key[list[dict[str, Any]]](_each(dict))

    @property
    def is_final(self) -> bool:
        return self.status not in _OPEN_STATUSES

    def require_done(self) -> Self:
        """Raises NotDone, with the reasons, unless the status is `done`."""
        if self.status != "done":
            raise NotDone(repr(self))
        return self

    def __repr__(self) -> str:
        head = f"Action {self.id}: {self.status}"
        return _lines(head, self.detail, *self.violations, *self.observations)


class Run(dict[str, Any]):
    """`samples`, `best` and `actions` come only from `history`; `verdict` follows a claim."""

    status = _Key[str]()
    task = _Key[str]()
    target = _Key[dict[str, Any] | None]()
    samples_used = _Key[int]()
    max_samples = _Key[int | None]()
    samples = _Key[list[dict[str, Any]]](_each(dict))
    best = _Key[dict[str, Any] | None]()
    actions = _Key[list[Record]](_each(Record))
    verdict = _Key[dict[str, Any] | None]()

    @property
    def id(self) -> str:
        return str(self["run"])

    def __repr__(self) -> str:
        budget = "" if self.max_samples is None else f" of {self.max_samples}"
        samples = "sample" if self.samples_used == 1 and not budget else "samples"
        found = self.verdict
        return _lines(
            f"Run {self.id}: {self.status}, {self.samples_used}{budget} {samples} used",
            shorten(self.task, _LINE),
            self.best and f"best: {_fields(self.best)}",
            found and f"its claim is {'' if found['supported'] else 'not '}supported",
            *(found["problems"] if found else ()),
        )


class Check(dict[str, Any]):
    allowed = _Key[bool]()
    violations = _Key[list[Violation]](_each(Violation))
    predicted = _Key[dict[str, Any]]()

    def __bool__(self) -> bool:
        """So that `if station.check(steps):` means what it seems to."""
        return self.allowed

    def __repr__(self) -> str:
        if not self.allowed:
            return _lines("Not allowed", *self.violations)
        warnings = (f"step {each['step']}: {each['message']}" for each in self.get("warnings", ()))
        if "predicted" not in self:  # in a blind run
            return _lines("Allowed", *warnings)
        vessels = (f"{name}: {_fields(held)}" for name, held in self.predicted["vessels"].items())
        return _lines(f"Allowed; about {self.predicted['duration_s']:.0f} s", *warnings, *vessels)


class State(dict[str, Any]):
    mode = _Key[str]()
    cause = _Key[str | None]()
    vessels = _Key[dict[str, dict[str, Any]]]()
    calibration = _Key[dict[str, dict[str, Any]]]()
    sensors = _Key[dict[str, dict[str, Any]]]()

    def __repr__(self) -> str:
        due = [name for name, each in self.calibration.items() if each["status"] != "valid"]
        lists = {key: self.get(key) for key in ("queue", "waiting", "unknown", "runs")}
        return _lines(
            f"Station {self['station']}{' (simulated)' if self['simulated'] else ''}: {self.mode}",
            self.cause,
            due and f"calibration required: {', '.join(due)}",
            _fields({"running": self["running"], "beside": self.get("started", [])[1:], **lists}),
        )


class Description(dict[str, Any]):
    name = _Key[str]()
    devices = _Key[dict[str, dict[str, Any]]]()
    vessels = _Key[dict[str, dict[str, Any]]]()
    reagents = _Key[dict[str, dict[str, Any]]]()
    rules = _Key[list[dict[str, Any]]]()

    def __repr__(self) -> str:
        places = dict.fromkeys(place["labware"] or name for name, place in self.vessels.items())
        return _lines(
            f"Station {self.name}{' (simulated)' if self['simulated'] else ''}",
            f"devices: {', '.join(self.devices)}",
            f"reagents: {', '.join(self.reagents)}",
            f"vessels: {', '.join(places)}",
            f"rules: {', '.join(rule['name'] for rule in self.rules)}",
        )


class Event(dict[str, Any]):
    seq = _Key[int]()
    time = _Key[str]()
    topic = _Key[str]()
    data = _Key[dict[str, Any]]()

    def __repr__(self) -> str:
        return f"Event {self.seq} {self.topic}: {_fields(self.data)}"
