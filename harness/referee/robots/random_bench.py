"""A random robot of no maker, written down as the station is told it and as it physically is."""

import json
from random import Random
from typing import NamedTuple

from harness.referee.random_bench import Draft

SLOT_MM, FOOTPRINT_MM, PITCH_MM = (135, 100), (128, 86), 9
HOME_MM, LEFT_MM = [620, 420, 250], -34
LID_MM = 10
_A1_MM, _ROWS = (14, 74.5), "ABCDEFGH"


class Size(NamedTuple):
    """Of a pipette."""

    max_ul: int
    least_ul: int
    tips_ul: tuple[int, ...]
    tip_mm: int


SIZES = [Size(50, 2, (50,), 45), *[Size(300, 10, (200, 300), 59)] * 4, Size(1000, 20, (1000,), 80)]


def robot_files(seed):
    """The station's folder, as file names to text."""
    return RobotDraft(Random(f"{seed}/robot bench")).files()


def _box(x, y, z):
    return {"x": list(x), "y": list(y), "z": list(z)}


class RobotDraft(Draft):
    def __init__(self, random):
        self.random, self.extra_files = random, {}
        self.told = {"format": 1, "name": "robot", "simulated": True}
        self.told |= {"vessels": {}, "labware": {}, "obstacles": {}, "devices": {}}
        self.real = {"format": 1, "vessels": {}, "plates": {}, "racks": {}, "solids": {}}
        self.real["devices"], self.real["sites"], self.told["sites"] = {}, {}, {}
        self.chemistry = random.choices(["inert", "acid_base", "dyes"], [14, 5, 1])[0]
        self.has_deck = True
        self._free = [
            [column * SLOT_MM[0], row * SLOT_MM[1], 0] for column in range(4) for row in range(4)
        ]
        random.shuffle(self._free)
        self._robot()
        self._liquids(self._reagents())
        self._shaker()
        self._measuring()
        self._spare_sites()
        if random.random() < 0.4:
            x, y, _ = self._free.pop()
            self._solid(
                "post", _box((x + 55, x + 70), (y + 35, y + 50), (0, random.randint(40, 130)))
            )

    def _robot(self):
        random = self.random
        names = random.choice([["single"], ["multi", "single"], *[["single", "multi"]] * 3])
        nozzles, pipettes, size = {}, {}, random.choice(SIZES)
        overlap_mm = random.choice([8, 10])
        for index, name in enumerate(names):
            channels = 8 if name == "multi" else 1
            offset = (
                [LEFT_MM, random.choice([0, 31.5]), random.randint(-6, 6)] if index else [0] * 3
            )
            body = _box((-15, 15), (-12 - PITCH_MM * (channels - 1), 12), (30, 200))
            nozzles[name] = {"offset_mm": offset, "radius_mm": 2, "channels": channels}
            nozzles[name]["body_mm"] = body
            home = [mm + by for mm, by in zip(HOME_MM, offset, strict=True)]
            pipettes[name] = {"home_mm": home, "body_mm": body, "max_ul": size.max_ul}
            pipettes[name] |= {"channels": channels, "radius_mm": 1.5}
            self._stand_in(name, "pipette", nozzle=name, racks=["tips-*"], **self._accuracy(size))
        self._stand_in(
            "robot",
            "gantry",
            travel_mm=_box((-10, HOME_MM[0]), (-40, HOME_MM[1]), (20, HOME_MM[2])),
            home_mm=HOME_MM,
            body_mm=_box((-50, 15), (-12, 12), (100, 200)),
            own_z=len(names) > 1 or random.random() < 0.5,
            nozzles=nozzles,
            speed_mm_s=400,
        )
        reach_mm = [HOME_MM[0] + 10, HOME_MM[1] + 40]
        self.real["devices"]["robot"] = {
            "kind": "pipettor",
            "reach_mm": reach_mm,
            "pipettes": pipettes,
        }
        if random.random() < 0.6:
            self._gripper()
        for name in ("tips-1", "tips-2", "tips-kept"):
            self._rack(name, size, overlap_mm)

    def _gripper(self):
        body, (x, y), carry_mm = _box((-15, 15), (-50, 50), (0, 200)), (70, -5), 180
        told = {"offset_mm": [x, y], "parts_mm": [body], "carry_mm": carry_mm}
        self.told["devices"]["robot"]["gripper"] = told
        real = {"home_mm": [HOME_MM[0] + x, HOME_MM[1] + y, carry_mm], "body_mm": body}
        self.real["devices"]["robot"]["gripper"] = real

    def _site(self, name, origin_mm, shaken_by=None, **told):
        self.told["sites"][name] = {"origin_mm": origin_mm, **told}
        self.real["sites"][name] = {"origin_mm": origin_mm}
        self.real["sites"][name] |= {"shaken_by": shaken_by} if shaken_by else {}
        return name

    def _spare_sites(self):
        self.told["sites"]["hotel"], self.real["sites"]["hotel"] = {}, {}
        for name in ("spare-1", "spare-2", "spare-3"):
            self._site(name, self._free.pop(), gripper=self.random.random() < 0.85)

    def _accuracy(self, size):
        return {
            "max_ul": size.max_ul,
            "min_dose_ul": size.least_ul,
            "tolerance_percent": self.random.choice([1, 1.5]),
            "tolerance_ul": max(0.3, size.max_ul / 600),
            "flow_ul_s": size.max_ul,
            "press_mm": 12,
            "calibration_ul": [size.max_ul / 10, size.max_ul * 0.3],
            "weighs_from": "reservoir/A5",
            "calibration_repeats": 3,
        }

    def _stand_in(self, name, kind, **keys):
        link = {"address": "none"}
        self.told["devices"][name] = {
            "kind": kind,
            "driver": "no-maker",
            "link": link,
            "poll_s": 1,
            **keys,
        }

    def _solid(self, name, box):
        self.real["solids"][name], self.told["obstacles"][name] = box, {"box_mm": box}

    def _labware(self, name, grid, height, mouth, depth, volume_ul, *, tips=None, **told):
        """`mouth` is a diameter, or two sides. Returns what `bench.toml` says of its shape."""
        (rows, columns), (x, y, z) = grid, self._free.pop()
        first = (_A1_MM[0] if columns > 1 else 64, _A1_MM[1] if rows > 1 else 43)
        is_round = not isinstance(mouth, tuple)
        well = {"z": height - depth, "depth": depth, "totalLiquidVolume": volume_ul}
        if is_round:
            well |= {"shape": "circular", "diameter": mouth}
        else:
            well |= {"shape": "rectangular", "xDimension": mouth[0], "yDimension": mouth[1]}
        width, length = FOOTPRINT_MM
        definition = {
            "schemaVersion": 2,
            "dimensions": {"xDimension": width, "yDimension": length, "zDimension": height},
            "cornerOffsetFromSlot": {"x": 0, "y": 0, "z": 0},
            "wells": {
                f"{_ROWS[row]}{column + 1}": {
                    **well,
                    "x": first[0] + PITCH_MM * column,
                    "y": first[1] - PITCH_MM * row,
                }
                for column in range(columns)
                for row in range(rows)
            },
            **({"parameters": {"isTiprack": True, **tips}} if tips else {}),
        }
        self.extra_files[f"{name}.json"] = json.dumps(definition)
        if name != "cup" and self.random.random() < 0.85:
            told["site"] = self._site(f"slot-{len(self._free)}", [x, y, z])
        else:
            told["origin_mm"] = [x, y, z]
        self.told["labware"][name] = {"definition": f"{name}.json", "lid_mm": LID_MM, **told}
        place = {
            "box_mm": _box((x, x + width), (y, y + length), (z, z + height)),
            "centre_mm": [x + first[0], y + first[1]],
            "diameter_mm" if is_round else "size_mm": mouth,
            "depth_mm": depth,
        }
        return {"rows": rows, "columns": columns, "pitch_mm": PITCH_MM, "place": place}

    def _plate(self, name, grid, height, mouth, depth, volume_ul, real=None, **more):
        shape = self._labware(name, grid, height, mouth, depth, volume_ul, **more)
        self.real["plates"][name] = {
            **shape,
            "capacity_ul": volume_ul,
            "lid_mm": LID_MM,
            **(real or {}),
        }

    def _rack(self, name, size, overlap_mm):
        """The racks of one pipette may differ in their tips' length and volume."""
        random, is_kept = self.random, name == "tips-kept"
        tip_ul, tip_mm = random.choice(size.tips_ul), size.tip_mm - random.choice([0, 0, 7])
        shape = self._labware(
            name,
            (8, 6 if is_kept else random.choice([4, 12, 12])),
            tip_mm + 5,
            5.2,
            tip_mm,
            tip_ul,
            tips={"tipLength": tip_mm, "tipOverlap": overlap_mm},
            reserved=["*"] * is_kept,
        )
        self.real["racks"][name] = {
            **shape,
            "tip_ul": tip_ul,
            "overlap_mm": overlap_mm,
            "lid_mm": LID_MM,
        }

    def _liquids(self, reagents):
        random = self.random
        stocks = dict(zip((f"A{n + 1}" for n in range(5)), [*reagents, "water"], strict=True))
        wells = {
            well: {"holds": reagent, "fill_ul": 20_000, "dead_ul": 1000}
            for well, reagent in stocks.items()
        }
        real = {"contents_ul": {well: {reagent: 20_000} for well, reagent in stocks.items()}}
        self._plate("reservoir", (1, 6), 42, (8.2, 72), 38, 22_000, real, wells=wells)
        reserved = ["?4", "?5"] if self.chemistry == "dyes" else []
        self._plate("plate", (8, 5 if reserved else 3), 14.2, 6.9, 10.7, 360, reserved=reserved)
        if random.random() < 0.5:
            self._plate("plate-deep", (8, 2), 41, (8.2, 8.2), 38, 2000)
        x, y, _ = self._free.pop()
        if random.random() < 0.5:
            self._stand("vial-1", "sample", 4000, (x + 40, y + 40), 14, 32, 30)
            self.real["vessels"]["vial-1"]["lid_mm"] = LID_MM
        x, y, _ = self._free.pop()
        box, mouth = _box((x + 10, x + 118), (y, y + 86), (0, 70)), [100, 80]
        place = {"box_mm": box, "centre_mm": [x + 64, y + 43], "size_mm": mouth, "depth_mm": 68}
        told = {"role": "waste", "box_mm": box, "mouth_mm": mouth}
        self._vessel("bin", 500_000, told, {"place": place, "takes_tips": True})

    def _shaker(self):
        x, y, _ = self._free.pop()
        self._solid("shaker-base", _box((x, x + 128), (y, y + 86), (0, 40)))
        latch = self.random.random() < 0.7
        self._site("shaker", [x, y, 40], "shaker", device="shaker", latch=latch)
        self._stand_in("shaker", "heater", min_celsius=20, max_celsius=90, poll_s=0.5)
        self.real["devices"]["robot"]["modules"] = ["shaker"]

    def _measuring(self):
        random, pan = self.random, {"vessel": "cup/A1"}
        wells = {"A1": {"role": "cup"}}
        self._plate("cup", (1, 1), 30, (100, 72), 26, 180_000, {"waste": True}, wells=wells)
        self._device("balance", "balance", "mt-sics", "mt_sics", pan, {**pan, "serial_number": "B"})
        if random.random() < 0.8:
            timeout = {"heartbeat_timeout_ms": random.choice([500, 2000])}
            self._device("guard", "guard", "guard", "guard", timeout, {}, baud=115200)
        else:
            self.told["unguarded"] = True
        if self.chemistry == "dyes":
            told = {"vessels": "plate/*", "blank": "water", "dyes": ["red", "green", "blue"]}
            real = {"serial_number": "R", "plate": "plate"}
            self._networked("reader", "reader", "lads-reader", "lads_reader", "opc.tcp", told, real)
