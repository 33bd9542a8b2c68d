"""A pipette on one of the robot's mounts."""

from collections.abc import Mapping
from dataclasses import replace
from math import dist

from drivers.base import Driver, Setup
from drivers.confirm import NotHomed, before_acting
from drivers.draft import Draft
from drivers.errors import DeviceError, NotDone, Restarted, WrongDevice
from drivers.opentrons import fitted, replies
from drivers.opentrons.catalogue import BOOT_S
from drivers.opentrons.deck import trash_slot
from drivers.opentrons.fill_in import require_robot
from drivers.opentrons.labware import Seat, as_vector, top_of
from drivers.opentrons.motion import LONGEST_S, Work, pieces
from drivers.opentrons.options import PipetteOptions
from drivers.opentrons.robot import Robot
from protocol.devices import Capabilities, Control, Pipette
from protocol.geometry import Point, minus, plus
from protocol.operations import Aspirate, DropTip, Expel, MixInPlace, PickUpTip
from protocol.permit import Permit
from protocol.readings import Reading
from protocol.volume import microlitres

_TIP_S, _SLOWEST_STROKE_S = 60.0, 600.0
_FASTEST_UL_S = 1000.0  # a step may ask for no more than flow_ul_s in any case


class OpentronsPipette(Driver):
    kinds = ("pipette",)
    capabilities = Capabilities(
        safe_state=f"at rest once its stroke ends, which it cannot halt: up to {LONGEST_S:g} s",
        boot_s=BOOT_S,
        caveats={"no_halt": "cannot be halted in a stroke, except by cutting its power"},
    )

    @classmethod
    def fill_in(cls, draft: Draft, name: str) -> None:
        require_robot(draft, name)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(setup.device, Pipette)
        self._robot, self._pipette = Robot.of(setup), setup.device
        speeds = Control("µL/s", self._pipette.max_ul / _SLOWEST_STROKE_S, _FASTEST_UL_S)
        self.capabilities = replace(self.capabilities, speed=speeds)
        self._options = PipetteOptions.model_validate(setup.device.options)
        self._robot.declared.pipettes[self.name] = self._options
        self._id, self._losses = {"pipetteId": self.name}, 0

    async def connect(self) -> str:
        mount, model = self._options.mount, self._options.model
        found = await fitted.instruments(self._robot.link, self.name)
        here = next((each for each in found if each.mount == mount), None)
        if here is None or here.instrument_name != model:
            has = replies.shown(str(here.instrument_name)) if here else "nothing"
            raise WrongDevice(f"{self.name} should be a {model}, but the {mount} mount has {has}")
        await self._robot.catch_up()
        self._losses = self._robot.losses
        return replies.shown(f"{model} {here.serial_number}")

    async def poll(self) -> Mapping[str, Reading]:
        reply = await self._robot.link.read(self.name, "/health")
        replies.understood(self.name, replies.Health, reply)
        if self._losses != self._robot.losses:
            raise Restarted(f"{self.name} must be homed: the robot has lost track of it")
        return {}

    async def halt(self) -> None:
        await self.make_safe()

    async def make_safe(self) -> None:
        self._losses = self._robot.losses  # after a stop it is homed in any case
        if session := self._robot.session:
            await session.run.come_to_rest()

    async def perform(self, permit: Permit) -> None:
        operation = permit.operation
        if not isinstance(operation, PickUpTip | Aspirate | Expel | MixInPlace | DropTip):
            await super().perform(permit)
            return
        work = Work(self._robot, self._robot.homed(), self.name, permit)
        if work.session.lowered != self.name:
            raise NotDone(f"{self.name} is not the pipette that is lowered")
        head = await work.head.start()
        if isinstance(operation, PickUpTip):
            await self._pick_up(work, operation, head)
        elif isinstance(operation, DropTip):
            await self._drop(work, operation)
        elif self.name not in work.session.tips_mm:
            raise NotHomed(f"{self.name} must be homed: the robot knows of no tip on it")
        elif isinstance(operation, Expel):
            await self._expel(work, operation)
        else:
            await self._draw(work, operation, head)

    async def _pick_up(self, work: Work, pick: PickUpTip, head: Point) -> None:
        """The head is straight above the tip, so the robot's own approach is only up and down."""
        session, definition = work.session, self._robot.definitions[pick.rack]
        seat_mm = plus(pick.seat_mm, work.head.offset_mm(self.name))
        origin_mm = minus(seat_mm, top_of(definition, pick.wells[0]))
        slot = self._nearest_slot(origin_mm)
        with before_acting():
            labware_id = await session.labware.place(pick.rack, definition, slot)
        where = {"origin": "top", "offset": as_vector(minus(origin_mm, slot.origin_mm))}
        params = {"labwareId": labware_id, "wellName": pick.wells[0], "wellLocation": where}
        with work.moving():
            result = await work.act("pickUpTip", self._id | params, _TIP_S)
            length_mm = replies.understood(self.name, replies.PickedUp, result).tip_length
            session.tips_mm[self.name] = length_mm
            session.blown_out.discard(self.name)
            if (
                abs(longer_mm := length_mm - pick.length_mm)
                > self._robot.declared.gantry.tolerance_mm
            ):
                overlap_mm = (self._pipette.tip_overlap_mm or 0) - longer_mm
                raise DeviceError(
                    f"{self.name}'s tip is {length_mm:g} mm long by the robot's reckoning, and "
                    f"{pick.length_mm:g} by the station's. If the robot is right, give "
                    f"{self.name} tip_overlap_mm = {overlap_mm:.2f}"
                )
            # An OT-2 has risen already, and a Flex has not.
            await work.arrive(self.name, head, (*head[:2], pick.top_mm))

    def _nearest_slot(self, origin_mm: Point) -> Seat:
        declared = self._robot.declared
        taken = [each.slot for each in declared.modules.values()]
        seats = (
            Seat({"slotName": slot}, (x, y, 0.0))
            for slot, (x, y) in declared.model.slots_mm.items()
            if slot not in (*taken, trash_slot(declared.model, declared.options))
        )
        return min(seats, key=lambda seat: dist(seat.origin_mm, origin_mm))

    async def _drop(self, work: Work, drop: DropTip) -> None:
        """A plunger that a new run has not homed may be anywhere, and could not eject."""
        session, plunger = work.session, {"axes": [f"{self._options.mount}Plunger"]}
        if drop.homes and self.name not in session.tips_mm:
            await work.act("home", plunger, _TIP_S)
        # With no `homeAfter` an OT-2 homes the plunger, as it needs to. With it a Flex would rise.
        await work.act("dropTipInPlace", self._id, _TIP_S)
        if session.tips_mm.pop(self.name, None) and drop.homes:
            await work.act("home", plunger, _TIP_S)
        head = session.head_mm
        assert head
        with work.moving():  # the robot gives the tip's end for as long as it has one on record
            await work.head.confirm(self.name, head)

    async def _draw(self, work: Work, draw: Aspirate | MixInPlace, head: Point) -> None:
        dipped = (*head[:2], draw.dip_mm)
        with work.moving():
            if self.name in work.session.blown_out:  # this draws the plunger back, so not in liquid
                await work.act("prepareToAspirate", self._id)
                work.session.blown_out.discard(self.name)
            await work.arrive(self.name, head, dipped)
        with work.moving():
            for _ in range(draw.times if isinstance(draw, MixInPlace) else 1):
                await self._stroke(work, "aspirateInPlace", draw.nominal_nl)
                if isinstance(draw, MixInPlace):
                    await self._stroke(work, "dispenseInPlace", draw.nominal_nl, pushOut=0)
            await work.arrive(self.name, dipped, head)
        if isinstance(draw, Aspirate) and draw.air_nl:
            await self._stroke(work, "aspirateInPlace", draw.air_nl)

    async def _expel(self, work: Work, expel: Expel) -> None:
        await self._stroke(work, "dispenseInPlace", expel.nominal_nl, expel.speed_ul_s, pushOut=0)
        if expel.empties:
            work.session.blown_out.add(self.name)
            await work.act("blowOutInPlace", self._id | {"flowRate": self._pipette.flow_ul_s})

    async def _stroke(
        self, work: Work, kind: str, volume_nl: int, speed_ul_s: float | None = None, **more: float
    ) -> None:
        flow_ul_s = speed_ul_s or self._pipette.flow_ul_s
        count = pieces(microlitres(volume_nl) / flow_ul_s)
        for index in range(count):
            share_nl = volume_nl // count + (index < volume_nl % count)
            params = {"volume": microlitres(share_nl), "flowRate": flow_ul_s, **more}
            await work.act(kind, self._id | params)
