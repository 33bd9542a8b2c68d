"""The rules and taught offsets in force, as an interlock and a planner."""

import asyncio
from collections.abc import Sequence

from edge.files.rules_file import Rules
from edge.files.toml_file import FileError
from edge.planning.planner import Planner
from edge.runs.own_rules import rules_of_run
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.outcomes import Outcomes
from interlocks.rules.base import Rule
from protocol.layout import Layout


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
        layout = self.layout.taught(dict(self._ledger.offsets_mm))
        self.planner = Planner(Interlock(layout, rules.file.rule, self._outcomes))
        self.layout, self.rules = layout, rules
        self.for_runs: dict[str, Planner] = {}
        self.unfit_runs: dict[str, str] = {}
        """Runs whose rules name what station.toml no longer has, with the reason."""
        for name, run in self._ledger.runs.items():
            try:
                if run.opened.rules is not None:
                    self.for_runs[name] = self.tightened(rules_of_run(run.opened.rules, layout))
            except FileError as error:
                self.unfit_runs[name] = str(error)

    def tightened(self, added: Sequence[Rule]) -> Planner:
        return Planner(Interlock(self.layout, [*self.rules.file.rule, *added], self._outcomes))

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
