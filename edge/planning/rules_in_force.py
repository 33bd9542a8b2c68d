"""The rules and taught offsets in force, as an interlock and a planner."""

import asyncio
from functools import partial
from typing import NamedTuple

from edge.files.rules_file import Rules
from edge.files.toml_file import FileError
from edge.planning.planner import Planner
from edge.planning.run_rules import rules_of_run
from edge.sharing.slices import off_the_loop
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.prediction.outcomes import Outcomes
from protocol.events import RunOpened
from protocol.layout import Layout


class _Bound(NamedTuple):
    layout: Layout
    rules: Rules
    planner: Planner
    for_runs: dict[str, Planner]
    unfit_runs: dict[str, str]
    """Runs whose rules name what station.toml no longer has, with the reason."""


class RulesInForce:
    def __init__(self, layout: Layout, rules: Rules, ledger: Ledger) -> None:
        # A fit takes about as long as the guard waits, so judging must never start one.
        self._ledger, self._outcomes = ledger, Outcomes(on_demand=False)
        self._fitting = asyncio.Lock()
        self.layout = layout
        self.replace(rules)
        self._outcomes.refit(ledger)

    @property
    def interlock(self) -> Interlock:
        return self.planner.interlock

    def replace(self, rules: Rules) -> None:
        """Also takes up any offset that has been taught since."""
        self._take_up(self._bind(rules, self._ledger))

    async def change(self, rules: Rules) -> None:
        """As `replace`, off the loop, since a thousand rules are slow to bind. The caller holds
        admission's lock."""
        self._take_up(await off_the_loop(partial(self._bind, rules, self._ledger.copy())))

    def _bind(self, rules: Rules, ledger: Ledger) -> _Bound:
        layout = self.layout.taught(dict(ledger.deck.offsets_mm))

        planner = Planner(Interlock(layout, rules.file.rule, self._outcomes))
        bound = _Bound(layout, rules, planner, {}, {})
        for name, run in ledger.governance.runs.items():
            try:
                if own := self._for_run(run.opened, layout, rules):
                    bound.for_runs[name] = own
            except FileError as error:
                bound.unfit_runs[name] = str(error)
        return bound

    def _take_up(self, bound: _Bound) -> None:
        self.layout, self.rules, self.planner, self.for_runs, self.unfit_runs = bound

    def for_new_run(self, opened: RunOpened, *, by_coordinator: bool) -> Planner | None:
        """None if the station's own will do. Raises FileError."""
        return self._for_run(opened, self.layout, self.rules, by_coordinator=by_coordinator)

    def _for_run(
        self, opened: RunOpened, layout: Layout, rules: Rules, *, by_coordinator: bool = False
    ) -> Planner | None:
        if opened.rules is None and not opened.blind:
            return None
        together = list(rules.file.rule)
        if opened.rules is not None:
            together += rules_of_run(opened.rules, layout, by_coordinator=by_coordinator)
        return Planner(Interlock(layout, together, self._outcomes, is_blind=opened.blind))

    def planner_for(self, run_id: str | None) -> Planner:
        return self.for_runs.get(run_id or "", self.planner)

    @property
    def has_learnt(self) -> bool:
        return self._outcomes.is_current(self._ledger)

    async def learn(self) -> None:
        """Refit the colour model, off the event loop, if there are new proven samples."""
        while not self.has_learnt:
            async with self._fitting:
                await asyncio.to_thread(self._outcomes.refit, self._ledger.copy())
