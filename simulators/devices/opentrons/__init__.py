"""An Opentrons OT-2 or Flex behind its HTTP API, as permissive as the real one.

A failed command still gets status 201, one sent twice acts twice, no move is checked, and a stop
lets the running command finish. What a client loads changes only what the robot believes. A power
cut halts it part-way and loses its runs. Tips stay on, with their liquid.
"""

import asyncio
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError

from simulators.config import BenchError
from simulators.device import Context, Device, Fault
from simulators.devices.opentrons.commands import BY_TYPE
from simulators.devices.opentrons.commands.moving import Home
from simulators.devices.opentrons.computer import Computer
from simulators.devices.opentrons.errors import Rejected
from simulators.devices.opentrons.gantry import Gantry
from simulators.devices.opentrons.hardware import OT2, RobotOptions
from simulators.devices.opentrons.http import Unanswered, refusal
from simulators.devices.opentrons.loaded import Fitted
from simulators.devices.opentrons.parts import ModulePart, PipettePart
from simulators.devices.opentrons.robot_api import RobotApi, deck_configuration
from simulators.devices.opentrons.runs_api import RunsApi
from simulators.wire.tcp import LOOPBACK
from simulators.world.robot import Robot

_VERSION_HEADER = "Opentrons-Version"


class OpentronsRobot(Device):
    Options = RobotOptions
    FAULTS = frozenset(
        {"drop_reply", "drop_request", "ignore", "delay_reply", "silent", "unplug", "power_cycle"}
        | {"other_client"}
    )
    COMMANDS = frozenset(BY_TYPE)

    def __init__(self, name: str, options: RobotOptions, context: Context) -> None:
        super().__init__(name, options, context)
        robot = Robot(self.world, options.in_world())
        pipettes: dict[str, PipettePart] = {
            fitted.mount: PipettePart(robot.pipettes[key], fitted, context)
            for key, fitted in options.pipettes.items()
        }
        modules = [ModulePart(key, fitted, context) for key, fitted in options.modules.items()]
        self.parts = {part.name: part for part in (*pipettes.values(), *modules)}
        gantry, deck = Gantry(robot, options.machine), deck_configuration(options, modules)
        self.fitted = Fitted(options, gantry, pipettes, modules, deck)
        self.computer = Computer(self.fitted, self.timeline)
        self.port = options.port
        self._is_up = self._has_power = self.world.power
        self._booting: asyncio.Task[None] | None = None
        self._runner: web.AppRunner | None = None
        self.world.watchers.append(self._on_signal)

    async def start(self) -> None:
        if self._runner:
            return

        @web.middleware
        async def serve(request: web.Request, handler: Handler) -> web.StreamResponse:
            return await self._serve(request, handler)

        app = web.Application(middlewares=[serve])
        app.add_routes([*RobotApi(self).routes(), *RunsApi(self).routes()])
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, LOOPBACK, self.port).start()
        self.port = self._runner.addresses[0][1]

    async def stop(self) -> None:
        self._go_down()
        await self._unplug()

    async def inject(self, fault: Fault) -> None:
        if fault.kind == "other_client":
            try:
                self.computer.open_run()
            except Rejected as error:
                raise BenchError(f"kind: another client would be refused. {error}") from None
            return
        await super().inject(fault)
        if fault.kind == "unplug":
            await self._unplug()

    async def clear(self) -> None:
        if "silent" in self.faults:
            self._hang_up()
        await super().clear()
        await self.start()

    def power_cycle(self) -> None:
        self._go_down()
        if self._has_power:
            self._booting = asyncio.get_running_loop().create_task(self._boot())

    def truth(self) -> dict[str, Any]:
        run = self.computer.current
        state = {"port": self.port, "up": self._is_up, "homed": self.fitted.gantry.is_homed}
        return {
            **super().truth(),
            **state,
            "run": run and run.id,
            "busy": bool(run and run.is_busy),
        }

    def is_struck(self, kind: str, command_type: str) -> Fault | None:
        """A fault that names no command waits for one that actuates."""
        fault = self.faults.get(kind)
        is_aimed = fault and (fault.command or BY_TYPE[command_type].ACTUATES)
        return self.use_fault(kind, command_type) if is_aimed else None

    def _on_signal(self) -> None:
        if self.world.power != self._has_power:
            self._has_power = self.world.power
            self.power_cycle()
        if self.world.estop and self._is_up:
            self.computer.press_estop()

    def _go_down(self) -> None:
        self._is_up = False
        if self._booting:
            self._booting.cancel()
        self.computer.halt()
        self.computer = Computer(self.fitted, self.timeline)
        for module in self.fitted.modules:
            module.power_cycle()

    async def _boot(self) -> None:
        options, own = self.fitted.options, self.computer.stateless
        await asyncio.sleep(options.boot_s / self.context.speed)
        if options.machine is OT2:  # it raises both mounts unasked
            work = Home(axes=["leftZ", "rightZ"]).work(own.loaded)
            await own.add({"commandType": "home", "intent": "setup"}, work).ended.wait()
            own.commands.clear()
        self._hang_up()
        self._is_up = True
        self._on_signal()

    async def _serve(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        computer = self.computer
        try:
            if not self._can_talk:
                raise Unanswered(hangs_up=False)
            response = await self._handle(request, handler)
            if not self._can_talk or self.computer is not computer:
                raise Unanswered(hangs_up=False)
        except Unanswered as silence:
            if silence.hangs_up and request.transport:
                request.transport.abort()
            await asyncio.Future()  # until the connection ends
        return response

    async def _handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.commands += 1
        self.world.sync()
        version = request.headers.get(_VERSION_HEADER, "")
        try:
            if version != "*" and not version.isdecimal():
                raise Rejected(422, "InvalidRequest", f"header.{_VERSION_HEADER}: field required")
            if version in ("0", "1"):
                raise Rejected(400, "OutdatedAPIVersion", "The requested version is too old.")
            return await handler(request)
        except ValidationError as error:
            return refusal(Rejected(422, "InvalidRequest", str(error)))
        except Rejected as error:
            return refusal(error)

    @property
    def _can_talk(self) -> bool:
        return self._is_up and "silent" not in self.faults

    def _hang_up(self) -> None:
        server = self._runner and self._runner.server
        for connection in server.connections if server else ():
            if connection.transport:
                connection.transport.abort()

    async def _unplug(self) -> None:
        self._hang_up()
        runner, self._runner = self._runner, None
        if runner:
            await runner.cleanup()


Model = OpentronsRobot
