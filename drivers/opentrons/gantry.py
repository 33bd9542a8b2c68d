"""The robot itself: its gantry, and a Flex's gripper."""

from collections.abc import Mapping
from math import dist

from drivers.base import Driver, Setup
from drivers.confirm import before_acting
from drivers.draft import Draft
from drivers.errors import DeviceError, NotDone
from drivers.opentrons import fitted, replies
from drivers.opentrons.catalogue import BOOT_S
from drivers.opentrons.fill_in import fill_in
from drivers.opentrons.labware import Seat, as_vector, read_definition
from drivers.opentrons.motion import CALIBRATION_MM, LONGEST_S, Head, Work
from drivers.opentrons.options import FilledRobotOptions
from drivers.opentrons.robot import Robot, Session
from protocol.devices import Capabilities, Gantry
from protocol.geometry import minus, plus
from protocol.operations import Carry, Home, Operation, Outcome, Travel
from protocol.permit import Permit
from protocol.readings import Reading

_HOMING_S = _CARRYING_S = 120.0
_LATCHES = {"idle_closed": "closeLabwareLatch", "idle_open": "openLabwareLatch"}


class OpentronsGantry(Driver):
    kinds = ("gantry",)
    capabilities = Capabilities(
        readings={"door_closed": ""},
        safe_state=(
            f"at rest once its command ends, which it cannot halt: up to {LONGEST_S:g} s for a "
            "move, and longer for homing, a tip or the gripper"
        ),
        boot_s=BOOT_S,
        caveats={"no_halt": "cannot be halted in a move, except by cutting its power"},
    )

    @classmethod
    def fill_in(cls, draft: Draft, name: str) -> None:
        fill_in(draft, name)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        assert isinstance(setup.device, Gantry)
        self._robot, self._gantry = Robot.of(setup), setup.device
        self._declared = declared = self._robot.declared
        declared.name, declared.gantry = self.name, setup.device
        declared.options = FilledRobotOptions.model_validate(setup.device.options)
        self._first = next(iter(self._gantry.nozzles))
        self._robot.definitions = {
            name: read_definition(setup.folder / file)
            for name, file in declared.options.labware.items()
        }

    async def connect(self) -> str:
        identity = await fitted.identify_robot(self._robot.link, self._declared)
        await self._robot.catch_up()
        return identity

    async def poll(self) -> Mapping[str, Reading]:
        await self._robot.watch()
        reply = await self._robot.link.read(self.name, "/robot/door/status")
        door = replies.understood(self.name, replies.Door, reply).data
        return {"door_closed": Reading(float(door.status == "closed"))}

    async def perform(self, permit: Permit) -> None:
        match operation := permit.operation:
            case Home():
                with before_acting():
                    await fitted.identify_robot(self._robot.link, self._declared)
                    session = await self._robot.for_homing(permit)
                await self._home(session, permit)
            case Travel():
                await self._travel(operation, permit)
            case Carry():
                await self._carry(operation, permit)
            case _:
                await super().perform(permit)

    async def settle(self, operation: Operation) -> Outcome:
        session = self._robot.session
        if not (isinstance(operation, Travel) and session and session.homes_mm):
            return Outcome.UNKNOWN
        await session.run.come_to_rest()
        await Head(self._robot, session).confirm(operation.nozzle or self._first, operation.end_mm)
        return Outcome.DONE

    async def halt(self) -> None:
        await self.make_safe()

    async def make_safe(self) -> None:
        if session := self._robot.session:
            await session.run.come_to_rest()

    async def _home(self, session: Session, permit: Permit) -> None:
        """Homing a plunger would empty its tip, so that waits until over the trash."""
        work, home = Work(self._robot, session, self.name, permit), self._gantry.home_mm
        lifts = ["leftZ", "rightZ", *["extensionZ"] * self._declared.options.gripper]
        session.homes_mm = {}
        with work.moving():
            await work.act("home", {"axes": lifts}, _HOMING_S)
            await work.act("home", {"axes": ["x", "y"]}, _HOMING_S)
            await self._load_modules(work)
            homes_mm = {name: await work.head.read(name) for name in self._declared.pipettes}
            for name, found in homes_mm.items():
                if dist(found, plus(home, work.head.offset_mm(name))) > CALIBRATION_MM:
                    raise DeviceError(work.head.elsewhere(name, home, found))
            session.homes_mm = homes_mm
            work.head.record(self._first, home)

    async def _load_modules(self, work: Work) -> None:
        """A run goes by what it has itself told a latch, so each is told to stay as it is."""
        found = await fitted.modules(self._robot.link, self.name)
        latches = {each.serial_number: each.data.labware_latch_status for each in found}
        for name, serial in self._robot.module_serials.items():
            if serial in latches:
                await self._robot.load_module(work.session, name)
                if command := _LATCHES.get(latches[serial] or ""):
                    await work.act(f"heaterShaker/{command}", {"moduleId": name})

    async def _travel(self, travel: Travel, permit: Permit) -> None:
        work = Work(self._robot, self._robot.homed(), self.name, permit)
        pipette, head = travel.nozzle or self._first, work.head
        # The robot raises the other mount unasked.
        start = await (head.start() if pipette == work.session.lowered else head.raised())
        with work.moving():
            await work.go(pipette, start, travel.end_mm, travel.speed_mm_s)
            found = await head.read(pipette)
        if head.is_at(pipette, travel.end_mm, found):
            head.record(pipette, travel.end_mm)
        elif head.is_at(pipette, start, found):
            work.session.head_mm = start
            raise NotDone(head.elsewhere(pipette, travel.end_mm, found))
        else:
            raise DeviceError(head.elsewhere(pipette, travel.end_mm, found))

    async def _carry(self, carry: Carry, permit: Permit) -> None:
        session, name = self._robot.homed(), carry.labware
        work, pipette = Work(self._robot, session, self.name, permit), session.lowered
        await work.head.raised()
        with before_acting():
            source = await self._seat(carry.source, session)
            target = await self._seat(carry.target, session)
            await session.labware.clear(target)
            labware_id = await session.labware.place(name, self._robot.definitions[name], source)
        params = {
            "labwareId": labware_id,
            "newLocation": target.location,
            "strategy": "usingGripper",
            "pickUpOffset": as_vector(minus(carry.source_mm, source.origin_mm)),
            "dropOffset": as_vector(minus(carry.target_mm, target.origin_mm)),
        }
        with work.moving():
            await work.act("moveLabware", params, _CARRYING_S)
            # Now, since the robot lets go of nothing that is under a closed latch.
            await session.labware.remove(name)
            found = await work.head.read(pipette)
            if dist(found, work.head.nozzle_mm(pipette, carry.end_mm)) > 2 * CALIBRATION_MM:
                raise DeviceError(work.head.elsewhere(pipette, carry.end_mm, found))
            await work.arrive(pipette, carry.end_mm, carry.end_mm)

    async def _seat(self, site: str, session: Session) -> Seat:
        model = self._declared.model
        if module := self._declared.modules.get(site):
            await self._robot.load_module(session, site)
            return Seat({"moduleId": site}, model.seat_mm(model.modules[module.model], module.slot))
        if site not in model.slots_mm:
            raise NotDone(f"{site} is none of {self.name}'s slots; give that site gripper = false")
        return Seat({"slotName": site}, (*model.slots_mm[site], 0.0))
