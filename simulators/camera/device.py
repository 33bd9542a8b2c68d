"""The camera on the bench: what it sees of the world, and its faults."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field

from simulators.camera.scene import Box, Plate, Scene, View, Well
from simulators.camera.server import MjpegServer
from simulators.config import BenchError, Pair, Place, Table, TcpPort
from simulators.device import Context, Device, Fault
from simulators.world.labware import Labware, Vessel
from simulators.world.liquid import Liquid

# For each fault that has a size: the default, the least and the most.
SIZES = {
    "tint": (1.2, 0.0, 10.0),  # the gain of red
    "light": (0.8, 0.0, 10.0),  # the gain of all three channels
    "blur": (1.5, 0.0, 10.0),  # mm
    "shift_plate": (4.0, -50.0, 50.0),  # mm to the right
}
_NOWHERE = Place.model_validate(
    {"box_mm": dict.fromkeys("xyz", (0, 1)), "centre_mm": (0, 0), "diameter_mm": 1, "depth_mm": 1}
)


class CameraOptions(Table):
    port: TcpPort
    plate: str = "plate"  # empty for a camera that sees none
    site: str | None = None  # where it looks, if not where the plate starts
    centre_mm: Pair | None = None  # of the view and the card, if not that of the plate
    width: int = Field(default=960, ge=320, le=1280)
    height: int = Field(default=540, ge=240, le=720)
    fps: float = Field(default=5, ge=2, le=30)
    rotation_deg: float = View.rotation_deg
    lid: bool = False
    chart: bool = False


class Model(Device):
    Options: ClassVar[type[Table]] = CameraOptions
    FAULTS = frozenset(
        {"silent", "unplug", "power_cycle", "freeze", "remove_plate", "clip", *SIZES}
    )

    def __init__(self, name: str, options: CameraOptions, context: Context) -> None:
        super().__init__(name, options, context)
        if options.plate and options.plate not in self.world.plates:
            raise BenchError(f"devices.{name}.plate: the bench has no plate {options.plate!r}")
        if options.site not in (None, *self.world.config.sites):
            raise BenchError(f"devices.{name}.site: the bench has no site {options.site!r}")
        self._plate = self.world.plates.get(options.plate) or Labware(
            "", _NOWHERE, [], present=False
        )
        self._seat, self._slid_mm = self._plate.place, 0.0
        self._site = options.site or self._plate.site
        (left, right), (front, back) = self._seat.box_mm.x, self._seat.box_mm.y
        self._view = View(
            width=options.width,
            height=options.height,
            centre_mm=options.centre_mm or (round((left + right) / 2), round((front + back) / 2)),
            rotation_deg=options.rotation_deg,
            lid=options.lid,
            chart=options.chart,
        )
        self._server = MjpegServer(self._look, self._view, options.fps, self.world.seed)
        self._server.port = options.port
        self._seen: dict[str, tuple[Liquid, Well]] = {}
        self._has_taken_plate = False

    async def start(self) -> None:
        await self._server.start()

    async def stop(self) -> None:
        await self._server.stop()

    async def inject(self, fault: Fault) -> None:
        if fault.kind in SIZES:
            _size(fault)
        wells = [vessel.name for vessel in self._plate.vessels]
        if fault.kind == "clip" and fault.value not in (None, *wells):
            raise BenchError(f"value: name a well of {self._plate.name}, or leave it out for all")
        await super().inject(fault)
        if fault.kind in ("unplug", "power_cycle"):
            await self._server.stop()
        await self._apply_faults()

    async def clear(self) -> None:
        await super().clear()
        await self._apply_faults()

    def truth(self) -> dict[str, Any]:
        return {**super().truth(), "port": self._server.port}

    async def _apply_faults(self) -> None:
        sizes = {kind: _size(fault) for kind, fault in self.faults.items() if kind in SIZES}
        self._server.silent = "silent" in self.faults
        self._server.frozen = "freeze" in self.faults
        self._server.view = replace(
            self._view,
            light=sizes.get("light", 1),
            tint=(sizes.get("tint", 1), 1, 1),
            blur_mm=sizes.get("blur", 0),
        )
        if self._has_taken_plate != ("remove_plate" in self.faults):
            self._plate.present, self._has_taken_plate = (
                self._has_taken_plate,
                not self._has_taken_plate,
            )
        # The plate really moves, so a nozzle that goes to its old place misses.
        slid_mm, self._slid_mm = self._slid_mm, sizes.get("shift_plate", 0)
        self._plate.shift((self._slid_mm - slid_mm, 0, 0))
        self._seen.clear()
        if "unplug" not in self.faults:
            await self._server.start()

    def _look(self) -> Scene:
        self.world.sync()
        seen = self.world.deck.plate_on(self._site, self._plate)
        if seen is None:
            return Scene(None, self._head())
        if (lid := self._view.lid or seen.covered) != self._server.view.lid:
            self._server.view = replace(self._server.view, lid=lid)
        box, wells = seen.place.box_mm, tuple(map(self._well, seen.vessels))
        return Scene(Plate((box.x[0], box.y[0], box.x[1], box.y[1]), wells), self._head())

    def _well(self, vessel: Vessel) -> Well:
        """Working out a colour is dear, so it is done only when the contents change."""
        if vessel.name not in self._seen or self._seen[vessel.name][0] != vessel.contents_ul:
            assert vessel.mouth
            clip = self.faults.get("clip")
            well = Well(
                centre_mm=(vessel.mouth.x, vessel.mouth.y),
                diameter_mm=2 * vessel.mouth.radius,
                lab=self.world.lab(vessel.name) if vessel.volume_ul > 0 else None,
                clipped=clip is not None and clip.value in (None, vessel.name),
            )
            self._seen[vessel.name] = dict(vessel.contents_ul), well
        return self._seen[vessel.name][1]

    def _head(self) -> Box | None:
        if self.world.robot:
            return self.world.robot.outline_mm
        if self.world.head is None:
            return None
        (x, y, _), body = self.world.head.position_mm, self.world.head.config.body_mm
        return x + body.x[0], y + body.y[0], x + body.x[1], y + body.y[1]


def _size(fault: Fault) -> float:
    default, least, most = SIZES[fault.kind]
    size = next((given for given in (fault.value, fault.gain) if given is not None), default)
    if isinstance(size, str) or not least <= size <= most:
        raise BenchError(f"value: {fault.kind} takes a number from {least:g} to {most:g}")
    return size
