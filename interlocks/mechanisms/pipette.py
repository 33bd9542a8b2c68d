"""Pipettes with disposable tips. Each tip is a vessel, and each channel has a flow of its own."""

from dataclasses import replace
from functools import lru_cache

from interlocks.circumstances import Circumstances
from interlocks.footprint import Doing, Footprint, Sweep
from interlocks.ledger import Ledger
from interlocks.liquids.contents import NOTHING
from interlocks.mechanisms.base import Mechanism
from interlocks.mechanisms.gantry import Head
from interlocks.mechanisms.pipette_limits import Handling, PipetteLimits, drawn_amount
from interlocks.mechanisms.pipette_reach import Reach
from interlocks.mechanisms.speeds import rate_at, speed_limits
from interlocks.mechanisms.tips import Tip, Tips
from interlocks.metrology.plunger import delivered_ul
from interlocks.plumbing.carry_over import film_of
from interlocks.scene import SCENES_KEPT, scene_of
from protocol.channels import tip_of
from protocol.events import Amount, Began, Flow
from protocol.layout import Layout
from protocol.operations import Aspirate, DropTip, Expel, MixInPlace, PickUpTip
from protocol.records import Dose, Violation
from protocol.volume import microlitres, nanolitres

# Rough figures, as station.toml gives no speed for them.
_TIP_CHANGE_S, _DIP_S = 3.0, 0.5


class PipetteMechanism(Mechanism[Handling]):
    operations = (PickUpTip, Aspirate, Expel, MixInPlace, DropTip)
    part = Tips

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self._reach = lru_cache(SCENES_KEPT)(Reach)

    def footprint(self, operation: Handling, ledger: Ledger, given: Circumstances) -> Footprint:
        name, tip = operation.device, ledger.of(Tips).fitted.get(operation.device)
        is_metered = isinstance(operation, MixInPlace) or (
            isinstance(operation, (Aspirate, Expel)) and operation.calibrated
        )
        return Footprint(
            name,
            Doing.ACTUATING,
            self._sweep(operation, ledger),
            needs_calibration=is_metered,
            is_mid_dose=bool(tip and tip.nominal_nl),
        )

    def limits(self, operation: Handling, ledger: Ledger, given: Circumstances) -> Violation | None:
        name = operation.device
        reach = self._reach(scene_of(self.layout, ledger), name)
        problem = PipetteLimits(name, reach, self.layout, ledger, given).judge(operation)
        if problem or not isinstance(operation, Expel):
            return problem
        return speed_limits(operation.speed_ul_s, name, self._gain(operation, ledger), self.layout)

    def at_rate(self, operation: Handling, rate_ul_s: float, ledger: Ledger) -> Handling:
        if not isinstance(operation, Expel):
            return operation
        return replace(operation, speed_ul_s=rate_ul_s / self._gain(operation, ledger))

    def flows(self, operation: Handling, ledger: Ledger) -> tuple[Flow, ...]:
        match operation:
            case PickUpTip():
                return ()
            case Aspirate():
                return self._draws(operation, operation.sources, ledger)
            case MixInPlace():
                return self._draws(operation, operation.vessels, ledger)
            case Expel():
                return self._expels(operation, ledger)
            case DropTip():
                tips = self.layout.channels[operation.device].tips
                return tuple(
                    Flow(operation.target, held.total, tip, empties=True, from_tip=True)
                    for tip in tips
                    if (held := ledger.contents(tip)).traces
                )

    def doses(
        self, operation: Handling, began: Began, ledger: Ledger, *, done: bool
    ) -> tuple[Dose, ...]:
        if not (isinstance(operation, Expel) and operation.calibrated):
            return ()
        name, requested_ul = operation.device, microlitres(operation.volume_nl)
        tip, pipette = ledger.of(Tips).fitted[name], self.layout.pipettes[name]
        steps = round(microlitres(operation.nominal_nl - tip.air_nl) / pipette.resolution_ul)
        told_ul = delivered_ul(ledger, name, pipette, steps) if done else None
        doses = []
        for flow in began.flows:
            lots = ledger.contents(flow.source or "").lots_by_reagent()
            doses.append(Dose(began.step, name, flow.target, requested_ul, told_ul, lots))
        return tuple(doses)

    def duration_s(self, operation: Handling, ledger: Ledger) -> float:
        if isinstance(operation, (PickUpTip, DropTip)):
            return _TIP_CHANGE_S
        chosen = operation.speed_ul_s if isinstance(operation, Expel) else None
        speed_ul_s = chosen or self.layout.pipettes[operation.device].flow_ul_s
        stroke_s = microlitres(operation.nominal_nl) / speed_ul_s
        if isinstance(operation, MixInPlace):
            return 2 * operation.times * stroke_s + _DIP_S
        return stroke_s + _DIP_S * isinstance(operation, Aspirate)

    def unhomed(self, ledger: Ledger) -> list[str]:
        return [name for name in self.layout.pipettes if name not in ledger.of(Tips).homed]

    def make_ready(self, ledger: Ledger) -> None:
        tips = ledger.of(Tips)
        tips.homed = frozenset(self.layout.pipettes)
        tips.taken = dict.fromkeys(self.layout.racks, frozenset())
        for pipette in self.layout.pipettes.values():
            ledger.deck.shape = ledger.deck.shape.with_tip(pipette.nozzle, 0.0)

    def metered_steps(self, operation: Handling) -> int:
        if not isinstance(operation, Aspirate):
            return 0
        resolution_ul = self.layout.pipettes[operation.device].resolution_ul
        return round(microlitres(operation.nominal_nl) / resolution_ul)

    @staticmethod
    def handles(operation: Handling) -> str | None:
        return operation.rack if isinstance(operation, PickUpTip) else None

    @staticmethod
    def carry_out(operation: Handling, ledger: Ledger, now_s: float, action: str) -> None:
        tips, name = ledger.of(Tips), operation.device
        # A rehearsal plays on past a refusal, so there may be no tip.
        tip = tips.fitted.get(name) or Tip(0)
        match operation:
            case PickUpTip():
                _fit(operation, Tip(operation.capacity_nl), ledger)
                ledger.of(Head).position_mm = (*operation.seat_mm[:2], operation.top_mm)
            case Aspirate():
                drawn_nl = tip.nominal_nl + operation.nominal_nl + operation.air_nl
                tip = tip._replace(nominal_nl=drawn_nl, air_nl=operation.air_nl)
                tips.fitted[name] = tip.dipped(operation.sources)
            case MixInPlace():
                tips.fitted[name] = tip.dipped(operation.vessels)
            case Expel():
                tips.fitted[name] = _after_expelling(operation, tip, ledger)
                _count_dose(operation, ledger, action)
            case DropTip():
                _eject(operation, ledger)
                if operation.homes:
                    tips.homed |= {name}

    @staticmethod
    def leave_in_doubt(operation: Handling, ledger: Ledger, now_s: float, action: str) -> None:
        tips, head, name = ledger.of(Tips), ledger.of(Head), operation.device
        tips.homed -= {name}
        if isinstance(operation, PickUpTip):
            _fit(operation, Tip(operation.capacity_nl, doubted_by=action), ledger)
        elif tip := tips.fitted.get(name):
            drops = isinstance(operation, DropTip)
            tips.fitted[name] = tip.spent()._replace(doubted_by=action if drops else None)
        if isinstance(operation, Expel):
            _count_dose(operation, ledger, action)
        head.position_mm = head.rest_mm = None

    def _gain(self, expel: Expel, ledger: Ledger) -> float:
        if not expel.calibrated:
            return 1 + self.layout.pipettes[expel.device].max_error_percent / 100
        tip = ledger.of(Tips).fitted.get(expel.device)
        told_nl = expel.nominal_nl - (tip.air_nl if tip else 0)
        return expel.volume_nl / told_nl if told_nl > 0 else 1

    def _sweep(self, operation: Handling, ledger: Ledger) -> Sweep | None:
        head, shape = ledger.of(Head).position_mm, ledger.deck.shape
        if head is None or isinstance(operation, (Expel, DropTip)):
            return None
        x, y, _ = head
        if not isinstance(operation, PickUpTip):
            return Sweep(head, head, shape, ((x, y, operation.dip_mm),))
        pressed_mm = operation.seat_mm[2] - self.layout.pipettes[operation.device].press_mm
        with_tip = shape.with_tip(operation.nozzle, operation.length_mm)
        return Sweep(head, (x, y, operation.top_mm), with_tip, ((x, y, pressed_mm),))

    def _draws(
        self, draw: Aspirate | MixInPlace, vessels: tuple[str, ...], ledger: Ledger
    ) -> tuple[Flow, ...]:
        channels = self.layout.channels[draw.device]
        amount, clings_nl = (
            drawn_amount(draw, channels.pipette),
            nanolitres(channels.pipette.carry_over_ul),
        )
        flows = []
        for tip, vessel in zip(channels.tips, vessels, strict=False):
            is_used = bool(ledger.contents(tip).traces)
            film = (
                film_of(tip, ledger.contents(vessel), clings_nl, ledger.vessels) if is_used else ()
            )
            flow = Flow(
                tip,
                amount,
                vessel,
                dips=True,
                carry_over_nl=clings_nl,
                dips_stock=self.layout.vessels[vessel].role == "source",
                film_nl=film,
                put_back=isinstance(draw, MixInPlace),
            )
            if film and not flow.put_back:  # what clings to the tip may stay behind
                flows.append(replace(flow, amount=NOTHING))
            flows.append(flow)
        return tuple(flows)

    def _expels(self, expel: Expel, ledger: Ledger) -> tuple[Flow, ...]:
        channels, volume_nl = self.layout.channels[expel.device], expel.volume_nl
        part = Amount(volume_nl, volume_nl, channels.pipette.error_nl(volume_nl))
        rate_ul_s = rate_at(expel.speed_ul_s, expel.device, self._gain(expel, ledger), self.layout)
        return tuple(
            Flow(
                target,
                ledger.contents(tip).total if expel.empties else part,
                tip,
                empties=expel.empties,
                makes_sample=self.layout.vessels[target].role == "sample",
                from_tip=True,
                rate_ul_s=rate_ul_s,
            )
            for tip, target in zip(channels.tips, expel.targets, strict=False)
        )


def _fit(pick: PickUpTip, tip: Tip, ledger: Ledger) -> None:
    tips = ledger.of(Tips)
    tips.fitted[pick.device] = tip
    if pick.rack in tips.taken:
        tips.taken[pick.rack] = tips.taken[pick.rack].union(pick.wells)
    ledger.deck.shape = ledger.deck.shape.with_tip(pick.nozzle, pick.length_mm)


def _eject(drop: DropTip, ledger: Ledger) -> None:
    ledger.of(Tips).fitted.pop(drop.device, None)
    ledger.deck.shape = ledger.deck.shape.with_tip(drop.nozzle, 0.0)
    channel, vessels = 1, ledger.vessels
    while vessels.contents.pop(tip := tip_of(drop.device, channel), None):
        vessels.strongest.pop(tip, None)
        if ledger.work.doubts:
            ledger.work.cannot_narrow(tip)
        channel += 1


def _after_expelling(expel: Expel, tip: Tip, ledger: Ledger) -> Tip:
    """The targets have had its liquid by now, so any other trace in them was there before."""
    left_nl = 0 if expel.empties else max(0, tip.nominal_nl - expel.nominal_nl)
    emptied_into = expel.targets if expel.empties else None
    for channel, target in enumerate(expel.targets, start=1):
        if ledger.contents(target).traces - ledger.contents(tip_of(expel.device, channel)).traces:
            tip = tip.splashed(expel.targets)
    return tip._replace(nominal_nl=left_nl, air_nl=0, emptied_into=emptied_into)


def _count_dose(expel: Expel, ledger: Ledger, action: str) -> None:
    if expel.calibrated:
        ledger.metrology.count_use(expel.device)
        ledger.metrology.rely_on([expel.device], action)


MECHANISM = PipetteMechanism
