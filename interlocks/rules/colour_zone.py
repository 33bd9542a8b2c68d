from abc import abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from interlocks.ledger import Ledger
from interlocks.liquids.change import Change
from interlocks.liquids.contents import PartsUl
from interlocks.prediction.outcomes import Outcomes
from interlocks.rules.base import Check
from interlocks.rules.outcome_zone import Band, OutcomeZoneCheck, OutcomeZoneRule
from interlocks.rules.strictness import REGION, Strictness
from protocol.layout import Layout
from protocol.model import InputError, Triple
from protocol.records import ByColourModel, Violation
from protocol.samples import Unpredictable
from protocol.srgb import Srgb, SrgbBox, channels

if TYPE_CHECKING:
    from interlocks.prediction.colour import ColourPrediction

_FEW_REGIONS = 4
_HOPE = " Measuring allowed mixtures near this one may narrow the bound."
_ONCE_MADE = "Have a technician deal with the vessel and check the pumps before a reset."
_SAME_COLOUR = Strictness(lambda one, other: channels(one) == channels(other))


class ColourZoneRule(OutcomeZoneRule):
    """No step may end with a vessel that might be within a band or a box of colours. Give
    `delta_e` with `lab` or `srgb`, or else `srgb_box` alone."""

    kind: Literal["colour_zone"]
    lab: Triple | None = None
    """The band's centre, in CIELAB (D65, 2°)."""
    srgb: Annotated[Srgb | None, _SAME_COLOUR] = None
    """The band's centre, as `[128, 80, 160]` or `"#8050a0"`."""
    delta_e: Annotated[Band | None, REGION] = None
    """The forbidden CIEDE2000 distances from it: `[0, 8]` is a ball, `[1.5, 5]` a shell."""
    srgb_box: Annotated[SrgbBox | None, REGION] = None
    """The forbidden box."""

    def bind(self, layout: Layout) -> Check:
        given = [key for key in ("lab", "srgb", "srgb_box") if getattr(self, key) is not None]
        if len(given) != 1:
            raise InputError("give one of lab, srgb and srgb_box", *given[1:2] or ["lab"])
        if self.srgb_box:
            if self.delta_e:
                raise InputError("a box has no band; leave this out", "delta_e")
            return ColourBoxCheck(self, layout, self.srgb_box)
        if self.delta_e is None:
            raise InputError("is required with a centre, such as [0, 8]", "delta_e")
        if self.lab and (not 0 <= self.lab[0] <= 100 or max(map(abs, self.lab)) > 200):
            raise InputError("L must be 0 to 100, and a and b -200 to 200", "lab")
        if self.delta_e[0] > self.delta_e[1]:
            raise InputError("write the lower end first", "delta_e")
        return ColourBandCheck(self, layout, self.delta_e)


class ColourZoneCheck(OutcomeZoneCheck):
    violation = ByColourModel

    @abstractmethod
    def touches(self, predicted: "ColourPrediction") -> bool: ...

    @abstractmethod
    def refusal(self, vessel: str, predicted: "ColourPrediction") -> Violation:
        """For a prediction that touches the zone."""

    def step(self, change: Change, ledger: Ledger, outcomes: Outcomes) -> Violation | None:
        if not change.after.total.high:
            return None
        if violation := self.unknowable(change, ledger):
            return violation
        predicted = outcomes.colour(ledger, change.after.possible_ul())
        if isinstance(predicted, Unpredictable):
            message = f"The colour of {change.vessel} cannot be predicted: {predicted.reason}."
            return self.refuse(message, predicted.remedy)
        return self.refusal(change.vessel, predicted) if self.touches(predicted) else None

    def might_be_inside(self, parts_ul: PartsUl, ledger: Ledger, outcomes: Outcomes) -> bool:
        predicted = outcomes.colour(ledger, parts_ul)
        return isinstance(predicted, Unpredictable) or self.touches(predicted)

    def is_vague(self, parts_ul: PartsUl, ledger: Ledger, outcomes: Outcomes) -> bool:
        predicted = outcomes.colour(ledger, parts_ul)
        return isinstance(predicted, Unpredictable) or len(predicted.regions) > _FEW_REGIONS


class ColourBandCheck(ColourZoneCheck):
    def __init__(self, rule: ColourZoneRule, layout: Layout, band: tuple[float, float]) -> None:
        super().__init__(rule, layout)
        self._inner, self._outer = band
        if rule.lab:
            self._centre, centre = rule.lab, _spoken(rule.lab)
        else:
            from protocol.colour import srgb_to_lab  # numpy, only where there is colour

            srgb = channels(rule.srgb)
            self._centre = tuple(srgb_to_lab(srgb).tolist())
            centre = f"sRGB {srgb}, which is {_spoken(self._centre)}"
        self._band = f"ΔE00 {self._inner:g} to {self._outer:g} from {centre}"

    def touches(self, predicted: "ColourPrediction") -> bool:
        nearest, farthest = predicted.distance_range(self._centre)
        return not (nearest > self._outer or farthest < self._inner)

    def refusal(self, vessel: str, predicted: "ColourPrediction") -> Violation:
        nearest, farthest = predicted.distance_range(self._centre)
        remedy = f"Choose a recipe more than {self._outer + predicted.bound:.1f} from that colour."
        if nearest < self._inner or farthest > self._outer:
            remedy += _HOPE
        return self.refuse(
            f"{vessel} would be {_spoken(predicted.lab)} ± {predicted.bound:.1f}, which is "
            f"{nearest:.1f} to {farthest:.1f} from the centre and touches the forbidden band, "
            f"{self._band}.",
            remedy,
            nearest,
            self._outer,
        )

    def measurement(self, vessel: str, values: Mapping[str, Any]) -> Violation | None:
        if values.get("lab") is None:
            return None
        from protocol.colour import delta_e

        distance = float(delta_e(values["lab"], self._centre))
        if not self._inner <= distance <= self._outer:
            return None
        return self.refuse(
            f"{vessel} measures {_spoken(values['lab'])}, inside the forbidden band, {self._band}.",
            _ONCE_MADE,
            distance,
            self._outer,
        )


class ColourBoxCheck(ColourZoneCheck):
    def __init__(self, rule: ColourZoneRule, layout: Layout, box: SrgbBox) -> None:
        super().__init__(rule, layout)
        self._box = box

    def touches(self, predicted: "ColourPrediction") -> bool:
        return predicted.may_be_in(self._box)

    def refusal(self, vessel: str, predicted: "ColourPrediction") -> Violation:
        srgb, bound = _srgb(predicted.lab), f"ΔE00 {predicted.bound:.1f}"
        remedy = f"Choose a recipe more than {bound} outside the box."
        return self.refuse(
            f"{vessel} would be sRGB {srgb} ± {bound}, which touches the forbidden box, "
            f"{self._box}.",
            remedy if self._box.holds(srgb) else remedy + _HOPE,
        )

    def measurement(self, vessel: str, values: Mapping[str, Any]) -> Violation | None:
        if values.get("lab") is None or not self._box.holds(srgb := _srgb(values["lab"])):
            return None
        message = f"{vessel} measures sRGB {srgb}, inside the forbidden box, {self._box}."
        return self.refuse(message, _ONCE_MADE)


def _srgb(lab: tuple[float, float, float]) -> tuple[int, ...]:
    from protocol.colour import displayed

    return tuple(displayed(lab))


def _spoken(lab: tuple[float, float, float]) -> str:
    return "Lab ({:.1f}, {:.1f}, {:.1f})".format(*lab)


RULE = ColourZoneRule
