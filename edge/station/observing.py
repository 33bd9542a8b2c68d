"""Turns what a device sensed into an observation, and into evidence about the pumps."""

import asyncio
import json
from collections.abc import Mapping
from dataclasses import asdict
from math import isclose
from typing import Any

from drivers.base import Artifact, Sensed
from edge.devices.connections import Devices
from edge.engine.action import Ending
from edge.engine.needs import Observe
from edge.engine.observations import observation_of, prediction_for
from edge.engine.readings import labels_of, share_of
from edge.journal.artifacts import Artifacts
from edge.journal.journal import Journal
from edge.planning.others_samples import others_samples
from edge.planning.rules_in_force import RulesInForce
from edge.station.action_book import ActionBook
from edge.station.assessing import Inconclusive, assess
from edge.station.drift_finding import find_drift
from interlocks.liquids.contents import Contents
from interlocks.metrology.drift import Chart, suspects
from interlocks.prediction.lessons import Lessons
from protocol.devices import Camera
from protocol.events import Charted, SampleTaken
from protocol.operations import Assess, Sense
from protocol.samples import Sample
from protocol.volume import microlitres


class Observing:
    def __init__(
        self,
        journal: Journal,
        rules: RulesInForce,
        devices: Devices,
        book: ActionBook,
        artifacts: Artifacts,
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._devices = devices
        self._book = book
        self._artifacts = artifacts
        self._last_put: tuple[Artifact, tuple[str, bool]] | None = None

    async def observe(self, need: Observe, client: str) -> dict[str, Any]:
        (operation, sensed), layout = need.done[-1], self._rules.layout
        if isinstance(operation, Assess):
            try:
                sensed = Sensed(
                    assess(self._book, self._journal, layout, operation, need.done, client)
                )
            except Inconclusive as error:
                raise Ending("failed", f"No verdict: {error}.") from None
        assert sensed
        if isinstance(operation, Sense):
            share = share_of(need.well, operation, sensed, layout)
            observation = await self._measurement(need, operation, share)
            run = self._ledger.governance.blind_run_of(client)
            is_camera = isinstance(layout.devices[operation.device], Camera)
            if is_camera and others_samples(run, layout, self._ledger):
                for link in observation["artifacts"]:
                    link["shows_others"] = True
            return observation
        source = {"device": operation.device or None}
        return observation_of(need.step, need.kind, source, sensed, layout.station)

    async def _measurement(self, need: Observe, sense: Sense, raw: Sensed) -> dict[str, Any]:
        step, kind, sensed, files = need.step, need.kind, raw, list(raw.artifacts)
        spec = self._rules.layout.devices[sense.device]
        can = self._rules.layout.capabilities[sense.device]
        if sense.kind == "light":
            from edge.engine.spectra import interpret  # numpy, only where there is a reader

            sensed = interpret(raw, self._ledger.metrology.calibrations[sense.device].correction)
            if kind == "colour" and not sensed.faults and "lab" not in sensed.values:
                sensed = Sensed({}, ("range: the spectrum does not cover the visible",))
            files.append(Artifact("scan", "application/json", json.dumps(raw.values).encode()))
        source = {
            "device": sense.device,
            "identity": self._devices.identities.get(sense.device),
            "driver": spec.driver,
            **({"caveats": [*can.caveats]} if can.caveats else {}),
        }
        observation = {
            "vessel": need.well,
            **labels_of(sense, self._rules.layout),
            **observation_of(step, kind, source, sensed, self._rules.layout.station),
        }
        observation |= await asyncio.to_thread(
            prediction_for, observation, self._rules.interlock, self._ledger.copy()
        )
        observation["artifacts"] = []
        if files:
            observation["artifacts"] = await asyncio.to_thread(self._store, files, observation)
        return observation

    async def learn_from(self, observation: Mapping[str, Any], *, reference: bool) -> None:
        """A well of exactly known contents can expose a drift, and teach the predictor."""
        ledger, vessel = self._ledger, observation["vessel"]
        if not observation.get("lab"):
            return
        held = ledger.contents(vessel)
        known = held.total.low and held.is_exact and not held.suspect
        if not known or vessel in ledger.of(Lessons).sampled:
            return
        parts = {name: microlitres(part.low) for name, part in held.parts.items() if part.low}
        if observation.get("absorbance"):
            from edge.engine.spectra import as_sample

            sample, can_teach = as_sample(parts, observation), True
        else:
            # A colour whose error is not known would give a bound that means nothing.
            error = observation.get("error_delta_e")
            sample = Sample(parts, tuple(observation["lab"]), error_delta_e=error or 0.0)
            can_teach = error is not None
        if can_teach and (reference or self._has_dyes(observation["provenance"]["device"])):
            self._journal.append(SampleTaken(vessel, sample, reference))
        if not reference and (sample.absorbance or vessel not in ledger.metrology.charted):
            await self._chart(vessel, sample, held)

    def _has_dyes(self, device: str) -> bool:
        return bool(getattr(self._rules.layout.devices[device], "dyes", None))

    async def _chart(self, vessel: str, sample: Sample, held: Contents) -> None:
        ledger, pumps = self._ledger, held.unchecked
        if not pumps or (model := self._rules.interlock.outcomes.latest) is None:
            return
        from interlocks.prediction.delivery import estimate

        deliveries = await asyncio.to_thread(estimate, model, sample)
        charts = {pump: Chart(**state) for pump, state in ledger.metrology.charts.items()}
        ratios, witnessed = {}, {}
        layout = self._rules.layout
        for pump in sorted(pumps & layout.dosers.keys() & ledger.metrology.calibrations.keys()):
            stocks = (layout.vessels[source].holds or "" for source in layout.stocks_of(pump))
            own = [deliveries[name] for name in _dosed_by(pump, held) if name in deliveries]
            # An addition during the estimate would be taken for part of what was measured.
            if own and sample.absorbance and ledger.contents(vessel) == held:
                surest = min(own, key=lambda delivery: delivery.sigma)
                witnessed[pump] = (round(surest.ratio, 4), round(max(surest.sigma, 1e-4), 4))
            found = [deliveries[reagent] for reagent in stocks if reagent in deliveries]
            if pump in layout.pipettes:  # it doses them all, so only the surest one counts
                found = sorted(found, key=lambda delivery: delivery.sigma)[:1]
            for delivery in found:
                charts[pump] = charts.get(pump, Chart()).after(delivery)
                ratios[pump] = round(delivery.ratio, 4)
        if not ratios:
            return
        accused = list(suspects(charts))
        states = {pump: asdict(charts[pump]) for pump in ratios}
        # A camera is too coarse to prove a drift, so the pump is weighed.
        is_proved = len(accused) == 1 and sample.absorbance
        weigh = [] if is_proved else accused
        self._journal.append(Charted(vessel, states, ratios, weigh, deliveries=witnessed))
        if is_proved:
            chart = charts[accused[0]]
            problem = f"measured samples show it delivering {chart.ratio:.0%} of what is commanded"
            find_drift(
                self._book,
                self._journal,
                self._rules.layout,
                accused[0],
                problem,
                {"method": "spectra", **asdict(chart)},
            )

    def _store(self, files: list[Artifact], observation: Mapping[str, Any]) -> list[dict[str, Any]]:
        if observation["kind"] == "spectrum" and observation.get("absorbance"):
            from vision.plot import spectrum_png

            keys = ("vessel", "wavelengths_nm", "absorbance")
            plot = spectrum_png(*(observation[key] for key in keys))
            files = [*files, Artifact("plot", "image/png", plot)]
        links = []
        for file in files:
            digest, kept = self._put(file)
            links.append(
                {
                    "name": file.name,
                    "media_type": file.media_type,
                    "bytes": len(file.content),
                    "sha256": digest,
                    "url": f"/artifacts/{digest}" if kept else None,
                }
            )
        return links

    def _put(self, file: Artifact) -> tuple[str, bool]:
        """Every well of a plate links to the same picture, which is written once."""
        last = self._last_put
        if last is None or last[0] is not file:
            last = self._last_put = file, self._artifacts.put(file.content, file.media_type)
        return last[1]


def _dosed_by(pump: str, held: Contents) -> list[str]:
    """The reagents that came wholly by one pass through it, so that their error is its error."""
    volumes_nl = held.metered.unproven.get(pump, {})
    parts = held.parts.items()
    return [
        name for name, part in parts if isclose(volumes_nl.get(name, 0), part.high, rel_tol=0.02)
    ]
