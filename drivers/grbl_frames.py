"""GRBL 1.1's replies, from its interface documentation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from drivers.errors import DeviceError, NotDone, Restarted
from protocol.geometry import Point

ALARMS = {
    1: "a hard limit was hit",
    2: "a move would have passed a soft limit",
    3: "it was reset while moving",
    6: "it was reset while homing",
    7: "the door opened while homing",
    8: "it could not pull off a limit switch",
    9: "it found no limit switch",
}
ERRORS = {5: "homing is switched off", 8: "it is not idle", 9: "it is locked by an alarm"}
BOOTED = "it restarted"

_AXIS = rb"(-?\d{1,5}\.\d{3})"
_STATUS = re.compile(
    rb"<(Idle|Run|Hold|Jog|Home|Alarm|Door|Check|Sleep)(?::\d)?\|MPos:%b,%b,%b(?:\|[^<>]*)?>"
    % (_AXIS, _AXIS, _AXIS)
)
# From $100 on each has three decimals, so a line that was cut short is not a smaller number.
_SETTING = re.compile(rb"\$(\d{1,2}|\d{3}(?=.*\.))=(-?\d+(?:\.\d{3})?)")


@dataclass(frozen=True)
class Status:
    state: str
    machine_mm: Point


def upset(line: bytes) -> str | None:
    """What a banner or an alarm says, in words."""
    if alarm := re.fullmatch(rb"ALARM:(\d{1,2})", line):
        return f"{ALARMS.get(int(alarm[1]), 'it is in alarm')} ({line.decode()})"
    return BOOTED if re.search(rb"Grbl \S+ \[", line) else None


def parse_ok(lines: Sequence[bytes]) -> bool | None:
    _raise_if_upset(lines[-1])
    if error := re.fullmatch(rb"error:(\d{1,2})", lines[-1]):
        reason = ERRORS.get(int(error[1]), "it could not use the line")
        raise NotDone(f"the gantry refused: {reason} ({lines[-1].decode()})")
    return True if lines[-1] == b"ok" else None


def parse_status(lines: Sequence[bytes]) -> Status | None:
    _raise_if_upset(lines[-1])
    if not (found := _STATUS.fullmatch(lines[-1])):
        return None
    return Status(found[1].decode(), (float(found[2]), float(found[3]), float(found[4])))


def parse_version(lines: Sequence[bytes]) -> str | None:
    if lines[-1] == b"error:8":
        raise DeviceError("the gantry is still moving")
    if lines[-1] == b"ok":
        for line in lines:
            if found := re.fullmatch(rb"\[VER:(1\.1(?:(?!\[)[ -~])*)\]", line):
                return f"Grbl {found[1].decode()}"
    return None


def parse_settings(lines: Sequence[bytes]) -> dict[int, float] | None:
    if not parse_ok(lines):
        return None
    found = (_SETTING.fullmatch(line) for line in lines)
    return {int(setting[1]): float(setting[2]) for setting in found if setting} or None


def _raise_if_upset(line: bytes) -> None:
    if reason := upset(line):
        raise Restarted(f"the gantry must be homed: {reason}")
