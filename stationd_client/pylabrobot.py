"""Runs a PyLabRobot `LiquidHandler` script behind the interlock. Needs the extra `pylabrobot`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, Literal, NoReturn, get_args

try:
    from pylabrobot.liquid_handling import standard
    from pylabrobot.liquid_handling.backends.backend import LiquidHandlerBackend
    from pylabrobot.liquid_handling.channel_positioning import compute_channel_offsets
    from pylabrobot.resources import Coordinate, Lid, Tip, Trash
except ModuleNotFoundError as error:
    error.msg += ". This needs PyLabRobot: pip install 'pylabrobot>=0.2.2,<0.3'"
    raise

from stationd_client.address import Where
from stationd_client.client import AsyncClient
from stationd_client.errors import NotDone
from stationd_client.pylabrobot_deck import DeckMap, Mismatch
from stationd_client.results import Description, Record

__all__ = ["Mismatch", "Refused", "StationBackend", "Unfinished", "Unsupported"]

Setting = Literal["offset", "flow_rate", "liquid_height", "blow_out_air_volume", "path"]
Step = dict[str, Any]

# PyLabRobot would keep 9 mm round each channel, and so turn eight away from a trough that they fit.
_TIP_WIDTH_MM = 3.0


class _Ending(NotDone):
    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.record = record


class Refused(_Ending):
    """Nothing moved. The message, and `record.violations`, give each rule and its remedy."""


class Unfinished(_Ending):
    """The action was admitted, and then failed, was stopped or is in doubt. Some of it may have
    happened, which PyLabRobot's trackers do not show: ask the station for its state."""


class Unsupported(NotImplementedError):
    """The station cannot do this as it is asked. Nothing moved."""


@dataclass
class _Pipette:
    name: str
    count: int
    pitch_mm: float
    x_mm: float
    flow_ul_s: float
    racks: list[str]
    channels: tuple[int, ...] = ()
    """The script's channels whose tips it has on."""
    held_ul: float = 0.0

    def takes(self, rack: str, count: int) -> bool:
        return count == self.count and any(fnmatchcase(rack, each) for each in self.racks)


class StationBackend(LiquidHandlerBackend):
    """`LiquidHandler(backend=StationBackend(), deck=deck)`

    `where`, `token` and `ca_file` are as for `AsyncClient`. `names` gives the station's name for a
    resource, or None for one that is not used. The settings in `ignore` are left to the station;
    any other that it cannot honour raises Unsupported.
    """

    _num_arms = 1

    def __init__(
        self,
        where: Where | None = None,
        *,
        token: str | None = None,
        ca_file: Where | None = None,
        names: Mapping[str, str | None] | None = None,
        ignore: Collection[Setting] = (),
    ) -> None:
        super().__init__()
        if not {*ignore} <= {*get_args(Setting)}:
            raise ValueError(f"ignore is a list of any of: {', '.join(get_args(Setting))}")
        self._dial = partial(AsyncClient, where, token=token, ca_file=ca_file)
        self._names, self._ignored = dict(names or {}), {*ignore}
        self._pipettes: list[_Pipette] = []

    @property
    def num_channels(self) -> int:
        return max([len(self._pipettes), *(each.count for each in self._pipettes)])

    async def setup(self) -> None:
        """Moves nothing."""
        await super().setup()
        self.station = await self._dial().__aenter__()
        try:
            description, state = await self.station.describe(), await self.station.state()
            self._pipettes = _pipettes_of(description)
            if not self._pipettes:
                raise Mismatch(f"Station {description.name} has no pipette.")
            for name in (each.name for each in self._pipettes):
                if state["devices"][name]["tip"] != "none":
                    step = f'{{"do": "drop_tip", "device": "{name}"}}'
                    raise Mismatch(f"{name} has a tip from earlier work. First submit {step}.")
            self._map = DeckMap(self.deck, description, self._names)
            self._map.match_all()
        except BaseException:
            await self.station.close()
            raise

    async def stop(self) -> None:
        """Disconnects. It is no stop of the station."""
        await self.station.close()

    def can_pick_up_tip(self, channel_idx: int, tip: Tip) -> bool:
        """That depends on its rack, so `pick_up_tips` says, with a reason."""
        return True

    def get_channel_spacings(self, use_channels: list[int]) -> list[float]:
        return [_TIP_WIDTH_MM] * len(use_channels)

    async def pick_up_tips(self, ops: list[standard.Pickup], use_channels: list[int]) -> None:
        channels, ops = _from_the_rear(ops, use_channels)
        self._leave_to_station("offset", any(op.offset != Coordinate.zero() for op in ops))
        tips = [self._map.place(op.resource) for op in ops]
        pipette = self._free_pipette(tips[0].partition("/")[0], channels)
        _require_in_line(pipette, tips, self._map.tips_from(tips[0], pipette.count))
        await self._do({"do": "pick_up_tip", "device": pipette.name, "at": tips[0]})
        pipette.channels, pipette.held_ul = channels, 0.0

    async def drop_tips(self, ops: list[standard.Drop], use_channels: list[int]) -> None:
        if not all(isinstance(op.resource, Trash) for op in ops):
            raise Unsupported("The station puts no tip back in a rack. Use `discard_tips`.")
        dropping = [
            each for each in self._pipettes if each.channels and {*each.channels} <= {*use_channels}
        ]
        if sum(each.count for each in dropping) != len(use_channels):
            raise Unsupported("A pipette drops all its tips at once. Use all of its channels.")
        await self._do(*({"do": "drop_tip", "device": each.name} for each in dropping))
        for pipette in dropping:
            pipette.channels = ()

    async def aspirate(
        self, ops: list[standard.SingleChannelAspiration], use_channels: list[int]
    ) -> None:
        pipette, vessel, mixing = self._stroke(ops, use_channels)
        held_ul = pipette.held_ul + ops[0].volume
        await self._do(*mixing, {"do": "aspirate", "from": vessel, **_to_hold(pipette, held_ul)})
        pipette.held_ul = held_ul

    async def dispense(
        self, ops: list[standard.SingleChannelDispense], use_channels: list[int]
    ) -> None:
        pipette, vessel, mixing = self._stroke(ops, use_channels)
        held_ul = pipette.held_ul - ops[0].volume
        await self._do({"do": "expel", "to": vessel, **_to_hold(pipette, held_ul)}, *mixing)
        pipette.held_ul = held_ul

    async def pick_up_resource(self, pickup: standard.ResourcePickup) -> None:
        """Moves nothing: the station judges a move whole, once it knows where it ends."""
        if isinstance(pickup.resource, Lid):
            raise Unsupported("Lids are not carried. Submit a `cover` or an `uncover` step.")
        self._leave_to_station("offset", pickup.offset != Coordinate.zero())
        self._map.counterpart(pickup.resource)

    async def move_picked_up_resource(self, move: standard.ResourceMove) -> None:
        try:
            self._leave_to_station("path", is_given=True)
        except Unsupported:
            self._forget_pick_up()
            raise

    async def drop_resource(self, drop: standard.ResourceDrop) -> None:
        try:
            if drop.rotation:
                raise Unsupported("The station does not turn labware. Grip it from one side.")
            self._leave_to_station("offset", drop.offset != Coordinate.zero())
            labware = self._map.counterpart(drop.resource)
            site = self._map.site_at(drop.destination, drop.resource)
            await self._do({"do": "move_labware", "labware": labware, "to": site})
        except (Refused, Unsupported, Mismatch):
            self._forget_pick_up()
            raise

    async def pick_up_tips96(self, pickup: standard.PickupTipRack) -> None:
        _no_96_head()

    async def drop_tips96(self, drop: standard.DropTipRack) -> None:
        _no_96_head()

    async def aspirate96(self, aspiration: object) -> None:
        _no_96_head()

    async def dispense96(self, dispense: object) -> None:
        _no_96_head()

    async def _do(self, *steps: Step) -> None:
        record = await self.station.execute(steps)
        if record.status != "done":
            raise (Refused if record.status == "refused" else Unfinished)(record)

    def _free_pipette(self, rack: str, channels: tuple[int, ...]) -> _Pipette:
        fitting = [each for each in self._pipettes if each.takes(rack, len(channels))]
        free = [each for each in fitting if not each.channels]
        if not free:
            has = "; ".join(
                f"{each.name} takes {each.count} from {' or '.join(each.racks)}"
                + (", and is in use" if each.channels else "")
                for each in self._pipettes
            )
            raise Unsupported(f"No free pipette takes {len(channels)} at once from {rack}: {has}.")
        # As in PyLabRobot's own back end for the OT-2, channel 0 is on the left and 1 on the right.
        numbered = self._pipettes[channels[0] : channels[0] + 1]
        return next((each for each in numbered if each in free), free[0])

    def _stroke(self, ops: list[Any], use_channels: list[int]) -> tuple[_Pipette, str, list[Step]]:
        """The pipette, the vessel under its rearmost channel, and any mixing there."""
        channels, ops = _from_the_rear(ops, use_channels)
        pipette = next((each for each in self._pipettes if each.channels == channels), None)
        if pipette is None:
            raise Unsupported("Use together just the channels that picked up their tips together.")
        first = ops[0]
        if any((op.volume, op.mix) != (first.volume, first.mix) for op in ops):
            raise Unsupported(f"{pipette.name} has one plunger. Give every channel the same.")
        if first.volume < 0:
            raise ValueError("A volume cannot be negative.")
        vessels = [self._map.place(op.resource) for op in ops]
        under = self._map.vessels_from(vessels[0], pipette.count, pipette.pitch_mm)
        _require_in_line(pipette, vessels, under)
        self._check_settings(ops, pipette)
        if not (first.mix and first.mix.repetitions):
            return pipette, vessels[0], []
        mix = {"volume_ul": first.mix.volume, "times": first.mix.repetitions, "keep_tip": True}
        step = {"do": "pipette_mix", "device": pipette.name, "vessel": vessels[0], **mix}
        return pipette, vessels[0], [step]

    def _check_settings(self, ops: list[Any], pipette: _Pipette) -> None:
        first, offsets = ops[0], sorted((op.offset for op in ops), key=lambda each: -each.y)
        # PyLabRobot itself spreads the channels that share a trough.
        shares = all(op.resource is first.resource for op in ops)
        spacings = self.get_channel_spacings(list(pipette.channels))
        is_plain = any(
            offsets == compute_channel_offsets(first.resource, len(ops), spread, spacings)
            for spread in (("custom", "wide", "tight") if shares else ("custom",))
        )
        self._leave_to_station("offset", not is_plain)
        rates = {*(op.flow_rate for op in ops), first.mix and first.mix.flow_rate}
        own_rate = f", which for {pipette.name} is {pipette.flow_ul_s:g} µL/s"
        self._leave_to_station("flow_rate", not rates <= {None, pipette.flow_ul_s}, own_rate)
        follows = first.mix and first.mix.surface_following_distance
        heights = any(op.liquid_height is not None for op in ops)
        self._leave_to_station("liquid_height", bool(follows or heights))
        self._leave_to_station("blow_out_air_volume", any(op.blow_out_air_volume for op in ops))

    def _leave_to_station(self, setting: Setting, is_given: bool, its_own: str = "") -> None:
        if is_given and setting not in self._ignored:
            raise Unsupported(
                f"The station chooses the {setting}{its_own}. Take yours out, or accept the "
                f"station's with StationBackend(ignore=[{setting!r}])."
            )

    def _forget_pick_up(self) -> None:
        """PyLabRobot would go on believing that the gripper is full, and has no call to undo it."""
        self.deck.parent._resource_pickup = None


def _pipettes_of(station: Description) -> list[_Pipette]:
    """From left to right."""
    devices = station.devices
    gantries = [each for each in devices.values() if each["kind"] == "gantry"]
    nozzles = gantries[0]["nozzles"] if gantries else {}
    pipettes = [
        _Pipette(
            name,
            each["channels"],
            nozzles[each["nozzle"]]["pitch_mm"],
            nozzles[each["nozzle"]]["offset_mm"][0],
            each["flow_ul_s"],
            each["racks"],
        )
        for name, each in devices.items()
        if each["kind"] == "pipette"
    ]
    return sorted(pipettes, key=lambda each: each.x_mm)


def _from_the_rear(ops: list[Any], channels: list[int]) -> tuple[tuple[int, ...], list[Any]]:
    by_channel = dict(zip(channels, ops, strict=True))
    return tuple(sorted(channels)), [by_channel[each] for each in sorted(channels)]


def _require_in_line(pipette: _Pipette, asked: Sequence[str], under: Sequence[str]) -> None:
    if asked != under:
        raise Unsupported(
            f"{pipette.name}'s channels are fixed in a row, and cannot be over {', '.join(asked)}. "
            "Give a whole column from the back, or one trough."
        )


def _to_hold(pipette: _Pipette, held_ul: float) -> Step:
    """The station counts whole nanolitres. Rounding the total lets three thirds empty a tip."""
    volume_ul = abs(round(held_ul, 3) - round(pipette.held_ul, 3))
    return {"device": pipette.name, "volume_ul": round(volume_ul, 3)}


def _no_96_head() -> NoReturn:
    raise Unsupported("The station has no 96-channel head. Go column by column.")
