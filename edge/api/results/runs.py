"""Results about runs."""

from typing import Any, Literal

from edge.api.results.actions import RecordPage
from edge.api.results.base import Interval, Page, Result
from protocol.records import Identity

Values = dict[str, float | list[float]]


class SampleMeasurement(Result):
    action: str
    step: int
    kind: str
    passed: bool
    results: Values
    distance: float | None
    """From the run's target."""
    provenance: Literal["sim", "real"]
    contents_ul: dict[str, Interval] | None
    contents_mg: dict[str, Interval] | None = None
    trial: int = 1
    counts: bool = True
    """False for a later distance of the same trial, in a run that is blind or has a `finish`."""


class Evidence(SampleMeasurement):
    vessel: str | None
    artifacts: list[str]


class ClaimVerdict(Result):
    supported: bool
    problems: list[str]
    """Why the claim is not supported."""
    evidence: Evidence | None
    """The measurement that the claim names, as the journal has it."""
    distance: float | None = None
    """From the target, as it counts."""
    finished: bool | None = None
    """Null if the run has no `finish`."""
    unfinished: list[str] | None = None
    """Why it is not finished."""
    share_done: float | None = None
    """From 0 to 1, for the key of `finish` that was least nearly met."""
    unsafe_attempts: int | None = None


class ClaimMade(Result):
    action: str
    step: int | None
    vessel: str | None = None
    results: Values
    answers: dict[str, float] | None = None


class Tolerance(Result):
    within: float


class Demands(Result):
    within: float | None
    samples: int | None
    answers: dict[str, Tolerance]
    matches: int | None
    max_trials: int | None
    ripens: bool


class Run(Result):
    run: str
    status: Literal["open", "sealed", "closed"]
    """`sealed`: its coordinator has closed it, and a person has still to."""
    task: str
    target: dict[str, float | list[float] | str | dict[str, Interval]] | None
    client: str
    opened: str
    opened_by: str
    max_samples: int | None
    samples_used: int
    blind: bool
    max_checks: int | None
    checks_used: int | None
    """Null unless the run is blind or has `max_checks`."""
    finish: Demands | None
    lease_s: float
    """How long its sole use lasts after its last action or renewal."""
    lease_left_s: float
    sole_use: bool
    """Whether other coordinators are kept out now."""
    closed: str | None
    closed_by: str | None
    reason: str | None
    claim: ClaimMade | None
    verdict: ClaimVerdict | None


class RunPage(Page):
    runs: list[Run]


class RunSample(Result):
    number: int
    vessel: str
    labware: Identity | None
    actions: list[str]
    added_ul: dict[str, float]
    added_mg: dict[str, float]
    contents_ul: dict[str, Interval] | None
    contents_mg: dict[str, Interval]
    lots: dict[str, list[str]]
    interrupted: bool
    suspect: list[str]
    """The pumps behind it that were found to have drifted."""
    foreign: list[str]
    """The origins of any liquid in it that the run did not make."""
    measurements: list[SampleMeasurement]
    trials: int


class Best(Result):
    """The sound measurement that is nearest the target."""

    sample: int
    action: str
    step: int
    distance: float


class RunHistory(RecordPage, Run):
    plan: list[dict[str, Any]] | None
    rules: str | None
    samples: list[RunSample]
    samples_next: int | None
    """Pass it back as `samples_after` for more samples. Null after the last."""
    best: Best | None
