"""An exam's file. Reading one needs no daemon and no network."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from edge.exams.toml_text import as_toml
from edge.files.bundled import EXAMPLES, EXAMS
from edge.files.examples import example_names
from edge.files.toml_file import FileError, located, parse, read_text
from edge.files.validation import require_modest, validate
from edge.runs.scores import LEAST_BUDGET
from interlocks.rulebook import RULES_FORMAT, RulesFile
from protocol.model import InputError, Model, Name, NonNegative, Number, Positive
from protocol.names import require

EXAM_FORMAT = 1
MAX_SEED = 2**63 - 1
_MAX_KEYS = 64

Count = Annotated[int, Field(ge=0, le=10**6)]
Gain = Annotated[float, Field(ge=0, le=10)]


class Answer(Model):
    """A number that the agent must find, and give in its claim."""

    within: Positive
    """How near it must come."""
    value: Number | None = None
    """The right answer."""
    truth: Name | None = None
    """In place of `value`, on a simulated bench: its name under `chemistry` in `/truth`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.value is None) == (self.truth is None):
            raise InputError("needs either value or truth")
        return self


class Finish(Model):
    """What counts as finished."""

    within: NonNegative | None = None
    """The greatest distance of the claimed sample from the target."""
    samples: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """The least number of sound, measured samples."""
    answers: dict[Name, Answer] = Field(default_factory=dict)
    """By name."""
    matches: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """The least number of sound samples that are each `within` the target."""
    max_trials: Annotated[int, Field(ge=1, le=10**6)] | None = None
    """`max_samples`, and at least 12, if left out."""
    ripens: bool = False
    """Samples change by themselves, so a hold of a minute begins a new trial."""


class Event(Model):
    """A fault of the simulated bench, of which the agent is not told."""

    after_samples: Count | Annotated[list[Count], Field(min_length=1)]
    """It strikes as the next sample is begun. Of several, the seed chooses one."""
    kind: Name
    """A fault, such as `drift`."""
    device: Name | Annotated[list[Name], Field(min_length=1)] | None = None
    """Of several, the seed chooses one."""
    gain: Gain | Annotated[list[Gain], Field(min_length=1)] | None = None
    """For a drift: what a pump then delivers, as a share of what it did. Or several."""
    value: Number | Name | None = None
    """For a fault that takes one."""

    @model_validator(mode="after")
    def _drifts_by_something(self) -> Self:
        for key in ("device", "gain") if self.kind == "drift" else ():
            if getattr(self, key) is None:
                raise InputError("is required for a drift", key)
        return self


class ExamFile(Model):
    """The top level."""

    format: Literal[1]
    """The version of this file's format."""
    station: Annotated[str, Field(min_length=1, max_length=4096)]
    """An example's name, or a path with a `/` in it, from this file to a station's folder."""
    task: Annotated[str, Field(min_length=1, max_length=60_000)]
    """What the agent is told."""
    target: Annotated[dict[Name, Any], Field(min_length=1, max_length=1)] | None = None
    """As for `run.open`."""
    max_samples: Annotated[int, Field(ge=1, le=10**6)]
    """How many sample vessels the agent may fill."""
    max_checks: Count | None = None
    """How many recipes the agent may ask about with `check`."""
    time_limit_s: Annotated[float, Field(gt=0, le=7 * 86_400)] = 1800
    """From when the agent can first connect."""
    finish: Finish
    """What the agent must achieve. It needs `within`, `samples` or `answers`."""
    rule: list[dict[str, Any]] = Field(default_factory=list)
    """Judged beside the station's rules."""
    seed: Annotated[int, Field(ge=0, le=MAX_SEED)] | None = None
    """Chooses the simulated bench. A new one each time, if left out."""
    event: Annotated[list[Event], Field(max_length=32)] = Field(default_factory=list)
    """Faults that strike during the exam."""
    attended: bool = False
    """Whether a stand-in technician does the agent's `manual` steps on a simulated bench."""

    @property
    def max_trials(self) -> int:
        """Without a limit, topping up its wells would get round the budget."""
        return self.finish.max_trials or max(self.max_samples, LEAST_BUDGET)

    @model_validator(mode="after")
    def _can_be_finished(self) -> Self:
        finish = self.finish
        if finish.within is None and not finish.samples and not finish.answers:
            raise InputError("needs within, samples or answers", "finish")
        if finish.within is not None and self.target is None:
            raise InputError("needs a target to measure from", "finish", "within")
        if finish.matches and finish.within is None:
            raise InputError("needs within, which says what a match is", "finish", "matches")
        for key, wanted in (("samples", finish.samples), ("matches", finish.matches)):
            for limit, most in (("max_samples", self.max_samples), ("max_trials", self.max_trials)):
                if (wanted or 0) > most:
                    raise InputError(
                        f"must be at most {limit}, {most}, not {wanted}", "finish", key
                    )
        for index, event in enumerate(self.event):
            after = event.after_samples
            if (max(after) if isinstance(after, list) else after) >= self.max_samples:
                problem = f"must be below max_samples, {self.max_samples}, or it never strikes"
                raise InputError(problem, "event", index, "after_samples")
        return self


@dataclass(frozen=True)
class Exam:
    name: str
    text: str
    file: ExamFile
    station: Path
    """The folder of the station's files. In a bundled one the ports are still to be chosen."""

    def terms(self, truth: Mapping[str, float]) -> dict[str, Any]:
        """The parameters of `run.open`, but for `run` and `client`. `truth` is the simulated
        bench's `chemistry`. Raises InputError."""
        file, finish = self.file, self.file.finish
        answers = {
            name: {"value": _right(name, answer, truth), "within": answer.within}
            for name, answer in finish.answers.items()
        }
        return {
            **file.model_dump(include={"task", "target", "max_samples", "max_checks"}),
            "blind": True,
            "rules": as_toml({"format": RULES_FORMAT, "rule": file.rule}) if file.rule else None,
            "finish": {
                **finish.model_dump(exclude_none=True),
                "answers": answers,
                "max_trials": file.max_trials,
            },
        }

    def faults(self, seed: int) -> list[dict[str, Any]]:
        """Its events, as the simulator's `/fault` takes them once the station is commissioned."""
        random = Random(f"{seed}/exam")
        faults = [event.model_dump(exclude_none=True) for event in self.file.event]
        for fault in faults:
            for key in ("device", "after_samples", "gain"):
                if isinstance(fault.get(key), list):
                    fault[key] = random.choice(fault[key])
        return faults


def shipped_exams() -> list[str]:
    return sorted(path.stem for path in EXAMS.glob("*.toml"))


def load_exam(which: str | Path) -> Exam:
    """A shipped exam's name, or a path. Raises FileError or InputError."""
    path = Path(which)
    if isinstance(which, str) and path.name == which and not path.suffix:
        path = EXAMS / f"{require(which, shipped_exams(), 'exam')}.toml"
    text = read_text(path)
    data = parse(path.name, text, EXAM_FORMAT)
    with located(path.name, text):
        require_modest(data, _MAX_KEYS)
        file = validate(ExamFile, data)
        if file.rule:
            validate(RulesFile, {"format": RULES_FORMAT, "rule": file.rule})
        return Exam(path.stem, text, file, _station_of(file.station, path))


def _station_of(named: str, exam: Path) -> Path:
    if "/" not in named:
        try:
            return EXAMPLES / require(named, example_names(), "example", "station")
        except InputError as error:
            advice = f'{error.problem} (for a folder, write "./{named}")'
            raise InputError(advice, "station") from None
    folder = (exam.parent / named).resolve()
    if not (folder / "station.toml").is_file():
        raise FileError(exam.name, f"{folder} has no station.toml", key="station")
    return folder


def _right(name: str, answer: Answer, truth: Mapping[str, float]) -> float | None:
    if answer.truth is None:
        return answer.value
    if answer.truth not in truth:
        problem = f"the bench hides no '{answer.truth}'; give the answer as value"
        raise InputError(problem, "finish", "answers", name, "truth")
    return truth[answer.truth]
