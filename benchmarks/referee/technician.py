"""Commissions the in-process station, keeps it supplied, and brings it back after a fault."""

from benchmarks.referee.bench import DYES, NEEDLE
from protocol import events
from protocol.volume import nanolitres
from simulators.world.liquid import take

_RESIDUE_UL = 0.01


class Trapped(Exception):
    """The rules forbid the station's own recovery."""


class Technician:
    def __init__(self, random, station, foresight):
        self._random, self._station, self._foresight = random, station, foresight
        self._bench, self._world, self._judge = foresight.bench, station.world, station.judge

    def commission(self):
        for reagent in self._bench.reagents:
            self._refill(reagent)
        self._home()
        for pump in self._bench.pumps:
            self._calibrate(pump)
        if self._judge.rules.of("colour_zone"):
            self._insist({"do": "calibrate", "device": "reader"})
            self._insist({"do": "reference_colours", "device": "reader"})
            for reagent in (*DYES, "water"):
                self._insist({"do": "calibrate", "device": f"pump-{reagent}", "check_only": True})
        self._clean_wastes()

    def look_in(self):
        """After every action."""
        if self._random.random() < 0.5:
            self._station.air.clear()
        if self._judge.conduct.is_suspended and self._random.random() < 0.5:
            self._judge.conduct.reinstate()
            self._station.note(events.Reinstated("coordinator", "", "technician"))

    def do_rounds(self):
        """Not everything at once, so that coordinators meet every kind of lapse."""
        random, station = self._random, self._station
        for well in self._bench.wells:
            if random.random() < 0.8:
                self._set(well, {}, clean=random.random() < 0.85)
        if random.random() < 0.3:
            self._clean_wastes()
        if random.random() < 0.3:
            self._refill(random.choice(self._bench.reagents))
        for pump in self._bench.pumps:
            lapses = station.planner.interlock.calibration_lapses(
                pump, station.ledger, self._judge.now_s
            )
            if lapses and random.random() < 0.6:
                self._calibrate(pump)

    def recover(self):
        station, random = self._station, self._random
        doubt, station.doubt = station.doubt, None
        if doubt is None or random.random() < 0.5:
            station.restart()
        early = random.random() < 0.5
        if doubt and early:
            self._reconcile(*doubt)
        station.note(events.Reset("", "technician"))
        self._home()
        if doubt and not early:
            self._reconcile(*doubt)

    def _reconcile(self, action, share):
        if self._random.random() < 0.6:
            self._station.note(events.Settled(action, "failed", share, "weighed", "technician"))

    def _home(self):
        self._insist({"do": "home", "device": "gantry"})
        for pump in self._bench.pumps:
            self._insist({"do": "home", "device": pump})

    def _calibrate(self, pump):
        self._insist({"do": "calibrate", "device": pump})
        self._foresight.strokes_at_calibration[pump] = self._world.syringes[pump].dose_count

    def _insist(self, step):
        """Does what a refusal's remedy would ask for, until the step is done."""
        station = self._station
        rate, station.fault_rate = station.fault_rate, 0.0
        reagent = step["device"].removeprefix("pump-").replace(NEEDLE, "water")
        station.air.clear()
        for _ in range(4):
            steps, plan = station.admit([step], "technician")
            if not plan.violations and station.carry_out(steps, plan):
                break
            kinds = {violation.kind for violation in plan.violations}
            self._clean_wastes()
            if "volume" in kinds and reagent in self._bench.reagents:
                self._refill(reagent)
            if "budget" in kinds:
                self._judge.now_s += 3600 * self._judge.rules.of("budget")[0]["window_h"] + 2
        else:
            raise Trapped(f"{step}: {plan.violations}")
        station.fault_rate = rate
        if step["device"].startswith("pump-"):
            expelled = self._foresight.residue[NEEDLE] if NEEDLE in step["device"] else set()
            for waste in self._bench.wastes:
                self._foresight.residue[waste] |= {reagent, *expelled}

    def _clean_wastes(self):
        for vessel in ("cup", *self._bench.wastes):
            self._set(vessel, {}, clean=True)

    def _refill(self, reagent):
        bottle = f"bottle-{reagent}"
        self._set(bottle, self._bench.config.vessels[bottle].contents_ul, clean=True)

    def _set(self, name, contents_ul, clean):
        vessel = self._world.vessels[name]
        vessel.contents_ul = dict(contents_ul) if clean else take(vessel.contents_ul, _RESIDUE_UL)
        self._judge.set_by_hand(name, vessel.contents_ul, clean)
        if clean:
            self._foresight.cleaned(name)
        stated = {reagent: nanolitres(ul) for reagent, ul in contents_ul.items()}
        self._station.note(events.VesselsSet([name], stated, clean, None, "", "technician"))
