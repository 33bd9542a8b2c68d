"""A step is what a client asks for."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, TypeAdapter, model_validator

from protocol.model import (
    InputError,
    Millimetres,
    Model,
    Name,
    NonNegative,
    Number,
    Positive,
    Reference,
    Text,
)
from protocol.units import Amounts, Asked, Unit, asked_in
from protocol.volume import Microlitres

MAX_STEPS = 1000
MAX_MEASURED = 1536
"""Measurements in one action, which its record must hold."""
WEEK_S = 7 * 86400

Seconds = Annotated[float, Field(ge=0, le=WEEK_S)]
Lease = Annotated[float, Field(gt=0, le=WEEK_S)]
Recipe = Annotated[dict[Reference, Microlitres], Field(max_length=32)]
Rate = Annotated[float, Field(ge=1e-6, le=1e6)]
DEFAULT_LEASE_S = 600.0


class Dispense(Model):
    """Add one reagent to a vessel. Give one of `volume_ul`, `mass_mg` and `amount_mmol`. A solid is
    weighed in."""

    do: Literal["dispense"]
    reagent: Reference
    """What to add."""
    to: Reference
    """The vessel."""
    volume_ul: Microlitres | None = None
    """0 moves nothing."""
    device: Reference | None = None
    """The pump, pipette or powder doser. If left out, a pump, or else a pipette with one channel;
    for a solid, a doser, or else a person."""
    mass_mg: NonNegative | None = None
    """Of a solid, a neat liquid, or what is dissolved in a stock solution."""
    amount_mmol: NonNegative | None = None
    """The same."""
    tolerance_mg: Positive | None = None
    """How far a solid may be from its target. The doser's own if left out, or 5 % by hand."""

    @property
    def asked(self) -> list[Asked]:
        keys: dict[Unit, str] = {"ul": "volume_ul", "mg": "mass_mg", "mmol": "amount_mmol"}
        return [
            Asked(self.reagent, amount, unit, (key,))
            for unit, key in keys.items()
            if (amount := getattr(self, key)) is not None
        ]

    @model_validator(mode="after")
    def _has_one_amount(self) -> Self:
        if not (asked := self.asked):
            raise InputError("is required, unless mass_mg or amount_mmol is given", "volume_ul")
        if len(asked) > 1:
            raise InputError(f"cannot be given with {asked[0].path[0]}", *asked[1].path)
        return self

    rate_ul_s: Rate | None = None
    """How fast it goes in, from each channel. The device's `flow_ul_s`, if left out."""


class Mix(Model):
    """Add several reagents to one vessel. Colour zones judge only the finished mixture."""

    do: Literal["mix"]
    recipe_ul: Recipe = Field(default_factory=dict)
    """Reagent to volume, added in the order written."""
    to: Reference | None = None
    """The vessel. The next clean well, if left out."""
    device: Reference | None = None
    """As for `dispense`."""
    recipe_mg: Amounts = Field(default_factory=dict)
    """More reagents, by mass, added after those."""
    recipe_mmol: Amounts = Field(default_factory=dict)
    """More by amount, added last."""

    @property
    def asked(self) -> list[Asked]:
        return asked_in("recipe", ul=self.recipe_ul, mg=self.recipe_mg, mmol=self.recipe_mmol)

    @model_validator(mode="after")
    def _adds_something(self) -> Self:
        if not (self.recipe_ul or self.recipe_mg or self.recipe_mmol):
            raise InputError(
                "needs a reagent, unless recipe_mg or recipe_mmol has one", "recipe_ul"
            )
        return self


class Transfer(Model):
    """Move liquid from one vessel to another, with a washed syringe or a fresh tip."""

    do: Literal["transfer"]
    source: Reference = Field(alias="from")
    """The vessel to draw from."""
    to: Reference
    """The vessel to add to."""
    volume_ul: Microlitres
    """0 moves nothing."""
    device: Reference | None = None
    """As for `dispense`. With several channels, each vessel is that under the rearmost."""
    rate_ul_s: Rate | None = None
    """As for `dispense`."""


class PipetteMix(Model):
    """Mix a vessel by drawing some of it up and putting it back."""

    do: Literal["pipette_mix"]
    vessel: Reference
    """With several channels, that under the rearmost."""
    volume_ul: Microlitres
    """How much each time."""
    times: Annotated[int, Field(ge=1, le=50)] = 3
    """How often."""
    device: Reference | None = None
    """The pipette. One with one channel, if left out."""
    keep_tip: bool = False
    """Use the tip that is on, and be refused if it may not be used. Otherwise it is changed."""


class PickUpTipStep(Model):
    """Fit a pipette with the next tip, for `aspirate` and `expel`."""

    do: Literal["pick_up_tip"]
    device: Reference
    """The pipette."""
    at: Reference | None = None
    """A tip of your choice, such as `tips-1/A1`."""


class AspirateStep(Model):
    """Draw liquid into the tip. A used tip may not enter a stock or another sample."""

    do: Literal["aspirate"]
    device: Reference
    """The pipette."""
    source: Reference = Field(alias="from")
    """The vessel."""
    volume_ul: Microlitres
    """For each channel. 0 moves nothing."""
    air_gap_ul: Microlitres = 0
    """Air to draw after it, which takes up room in the tip."""


class ExpelStep(Model):
    """Push liquid out of the tip, from just above a vessel."""

    do: Literal["expel"]
    device: Reference
    """The pipette."""
    to: Reference
    """The vessel."""
    volume_ul: Microlitres
    """For each channel. 0 moves nothing."""
    rate_ul_s: Rate | None = None
    """As for `dispense`."""


class DropTipStep(Model):
    """Drop the tip into waste, with whatever it holds."""

    do: Literal["drop_tip"]
    device: Reference
    """The pipette."""


class MoveLabware(Model):
    """Move a plate or rack to a free site: by the gripper if it can, or else by a person."""

    do: Literal["move_labware"]
    labware: Reference
    """One that has a `site` in `station.toml`."""
    to: Reference
    """The site."""
    by_hand: bool = False
    """Ask a person, even where the gripper could do it."""


class Cover(Model):
    """Have a person put a lid or cap on. Then only a fixed tube leads in or out."""

    do: Literal["cover"]
    vessel: Reference
    """A single vessel, or a whole plate or rack."""


class Uncover(Model):
    """Have a person take a lid or cap off."""

    do: Literal["uncover"]
    vessel: Reference
    """A single vessel, or a whole plate or rack."""


class Wash(Model):
    """Wash a pump's syringe and nozzle into waste."""

    do: Literal["wash"]
    device: Reference
    """A pump that has `wash_with`."""


class Move(Model):
    """Move the first nozzle's end in one straight line. A pipette's tip hangs below that."""

    do: Literal["move"]
    x_mm: Millimetres
    """To the right."""
    y_mm: Millimetres
    """To the back."""
    z_mm: Millimetres
    """Up from the deck."""


class SetTemperature(Model):
    """Heat. Done once the setpoint is read back."""

    do: Literal["set_temperature"]
    device: Reference
    """A heater."""
    celsius: Number
    """The setpoint."""
    lease_s: Lease = DEFAULT_LEASE_S
    """Heating ends after this long, unless it is set again."""


class WaitTemperature(Model):
    """Wait until a temperature is reached."""

    do: Literal["wait_temperature"]
    device: Reference
    """A device that reads `temperature`."""
    celsius: Number
    """The temperature to wait for."""
    within_celsius: Annotated[float, Field(gt=0, le=100)] = 0.5
    """How close is close enough."""
    timeout_s: Lease = 600
    """The action fails after this long."""


class Stir(Model):
    """Stir."""

    do: Literal["stir"]
    device: Reference
    """A device with the control `rpm`."""
    rpm: Annotated[float, Field(ge=0, le=1e6)]
    """0 stops it."""
    lease_s: Lease = DEFAULT_LEASE_S
    """Stirring ends after this long, unless it is set again."""


class Set(Model):
    """Set any control that a device declares."""

    do: Literal["set"]
    device: Reference
    """The device."""
    control: Reference
    """One of its controls."""
    value: Number | None
    """The value; null returns the control to its safe state."""
    lease_s: Lease = DEFAULT_LEASE_S
    """The control returns to its safe state after this long, unless it is set again."""


class Wait(Model):
    """Do nothing for a time."""

    do: Literal["wait"]
    seconds: Seconds
    """Real time."""


class HoldStep(Model):
    """Keep vessels undisturbed for a time, warmed or shaken if you like, while other work runs."""

    do: Literal["hold"]
    vessels: Annotated[list[Reference], Field(min_length=1, max_length=384)]
    """No other action touches these meanwhile."""
    seconds: Seconds
    """Counted from when the temperature is reached."""
    device: Reference | None = None
    """The heater or shaker that they stand on. What the hold sets, it switches off at its end."""
    celsius: Number | None = None
    """The temperature."""
    rpm: Annotated[float, Field(gt=0, le=1e6)] | None = None
    """The speed."""
    within_celsius: Annotated[float, Field(gt=0, le=100)] = 1.0
    """How close counts as reached, and as kept."""
    timeout_s: Lease = 600
    """The action fails unless the temperature is reached in this time."""

    @model_validator(mode="after")
    def _names_its_device(self) -> Self:
        if self.device is None and (self.celsius is not None or self.rpm):
            raise InputError("is needed with celsius or rpm", "device")
        return self


class Measure(Model):
    """Take a measurement, which becomes an observation."""

    do: Literal["measure"]
    kind: Literal[
        "colour", "spectrum", "fluorescence", "mass", "temperature", "ph", "image", "reading"
    ]
    """What to measure."""
    vessel: Reference | None = None
    """The last one that the action filled, if left out."""
    device: Reference | None = None
    """The first that can, if left out; a reader before a camera."""
    reading: Reference | None = None
    """For the kind `reading`: one of the device's `readings` or `measurements`, such as `od600`."""
    vessels: Annotated[list[Reference], Field(min_length=1, max_length=MAX_MEASURED)] | None = None
    """In place of `vessel`: wells, or `plate/*` for all of a plate. Each gives an observation."""

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if self.kind == "reading" and self.reading is None:
            raise InputError("is required with the kind 'reading'", "reading")
        if self.kind != "reading" and self.reading is not None:
            raise InputError("goes only with the kind 'reading'", "reading")
        if self.vessel and self.vessels:
            raise InputError("give this or `vessel`, not both", "vessels")
        return self


MEASURE_KINDS: tuple[str, ...] = get_args(Measure.model_fields["kind"].annotation)


class Manual(Model):
    """Ask a technician to do something. The action waits until they confirm it."""

    do: Literal["manual"]
    instruction: Annotated[Text, Field(min_length=1)]
    """Shown to the technician as text. The interlock does not read it."""
    to: Reference | None = None
    """The vessel that the work concerns."""
    add_ul: Recipe = Field(default_factory=dict)
    """What they are to add, in order. This is what the interlock judges."""
    results: Annotated[list[Name], Field(max_length=32)] = Field(default_factory=list)
    """Numbers that they are to report, such as `yield_percent`."""
    add_mg: Amounts = Field(default_factory=dict)
    """More to add, by mass, after those. A solid is weighed in, or with no balance that can weigh
    it the technician gives the figure."""
    add_mmol: Amounts = Field(default_factory=dict)
    """More by amount, added last."""
    until_dissolved: bool = False
    """At the end they must say that every solid in the vessel has dissolved, or the step fails."""

    @property
    def asked(self) -> list[Asked]:
        return asked_in("add", ul=self.add_ul, mg=self.add_mg, mmol=self.add_mmol)

    @model_validator(mode="after")
    def _adds_somewhere(self) -> Self:
        for key in ("add_ul", "add_mg", "add_mmol", "until_dissolved"):
            if getattr(self, key) and self.to is None:
                raise InputError(f"is needed with {key}", "to")
        return self


class Calibrate(Model):
    """Run the station's own calibration. A coordinator may only where a rule says so."""

    do: Literal["calibrate"]
    device: Reference
    """A pump, pipette, reader, camera or pH probe."""
    check_only: bool = False
    """For a pump or pipette: weigh a few doses against the correction, and leave it unchanged."""


class HomeStep(Model):
    """Technician: home the gantry, a pump or a pipette. Syringes and tips empty into waste."""

    do: Literal["home"]
    device: Reference | None = None
    """Every device that needs it, if left out."""
    moved_by_hand: bool = False
    """The head has been moved, so home from where it is, and not round what was in its way."""


class Prime(Model):
    """Technician: fill a pump's lines, into waste."""

    do: Literal["prime"]
    device: Reference
    """The pump."""
    volume_ul: Microlitres | None = None
    """From each inlet. The pump's `prime_ul`, if left out."""


class Jog(Model):
    """Technician: move slowly from where the head is."""

    do: Literal["jog"]
    dx_mm: Millimetres = 0
    """To the right."""
    dy_mm: Millimetres = 0
    """To the back."""
    dz_mm: Millimetres = 0
    """Up."""


class Hover(Model):
    """Technician: hold a nozzle over a vessel, as for a dose, to check or teach its position."""

    do: Literal["hover"]
    vessel: Reference
    """The vessel."""
    nozzle: Reference | None = None
    """The first, if left out."""


class Lift(Model):
    """Technician: raise the head straight up, out of any zone that it is in."""

    do: Literal["lift"]


class ReferenceColours(Model):
    """Technician: make and measure the fixed recipes from which colour prediction starts."""

    do: Literal["reference_colours"]
    device: Reference
    """A reader or a camera that has `dyes`."""


class DarkScan(Model):
    """Technician: one scan with the lamp off, which tries a reader before it is calibrated."""

    do: Literal["dark_scan"]
    device: Reference
    """A reader. It scans the first vessel that it serves."""


AnyStep = (
    Dispense | Mix | Transfer | Wash | Move | SetTemperature | WaitTemperature | Stir | Set | Wait
    | Measure | Manual | Calibrate | HomeStep | Prime | Jog | Hover | Lift | ReferenceColours
    | DarkScan | PipetteMix | PickUpTipStep | AspirateStep | ExpelStep | DropTipStep
    | HoldStep | MoveLabware | Cover | Uncover
)  # fmt: skip
Step = Annotated[AnyStep, Field(discriminator="do")]
Steps = Annotated[list[Step], Field(min_length=1, max_length=MAX_STEPS)]
# Once built, a model's schema is shared by all that hold it. Until then, each makes its own.
for _step in get_args(AnyStep):
    _step.model_rebuild()
STEPS: TypeAdapter[Steps] = TypeAdapter(Steps)

STEP_KINDS = tuple(get_args(step.model_fields["do"].annotation)[0] for step in get_args(AnyStep))
