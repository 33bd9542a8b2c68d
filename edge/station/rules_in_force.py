"""The rules and taught offsets in force, as an interlock and a planner."""

import asyncio

from edge.files.rules_file import Rules, parse_rules
from edge.planning.planner import Planner
from interlocks.decide import Interlock
from interlocks.ledger import Ledger
from interlocks.outcomes import Outcomes
from interlocks.rules.base import Rule
from protocol.layout import Layout

RUN_PREFIX = "run:"


def rules_of_run(text: str, layout: Layout) -> list[Rule]:
    """Raises FileError."""
    added = parse_rules(text, layout, "the run's rules").file.rule
    return [rule.model_copy(update={"name": RUN_PREFIX + rule.name}) for rule in added]


class RulesInForce:
    def __init__(self, layout: Layout, rules: Rules, ledger: Ledger) -> None:
        self._ledger, self._outcomes = ledger, Outcomes()
        self._fitting = asyncio.Lock()
        self.layout = layout
        self.replace(rules)
        self._outcomes.model(ledger)

    @property
    def interlock(self) -> Interlock:
        return self.planner.interlock

    def replace(self, rules: Rules) -> None:
        """Also takes up any offset that has been taught since."""
        layout = self.layout.taught(dict(self._ledger.offsets_mm))
        self.planner = Planner(Interlock(layout, rules.file.rule, self._outcomes))
        self.layout, self.rules = layout, rules
        self._for_runs: dict[str, Planner] = {}

    def planner_for(self, run_id: str | None) -> Planner:
        """A run's own rules are added to the station's, so they can only tighten."""
        run = self._ledger.runs.get(run_id or "")
        if run is None or (text := run.opened.rules) is None:
            return self.planner
        if text not in self._for_runs:
            rules = [*self.rules.file.rule, *rules_of_run(text, self.layout)]
            self._for_runs = {text: Planner(Interlock(self.layout, rules, self._outcomes))}
        return self._for_runs[text]

    async def learn(self) -> None:
        """Refit the colour model, off the event loop, if there are new proven samples."""
        while not self._outcomes.is_current(self._ledger):
            async with self._fitting:
                await asyncio.to_thread(self._outcomes.model, self._ledger.copy())
