"""Checks that a driver keeps the promises that the station relies on. For tests only.

It carries out operations with no interlock, so it is for a simulated device.
"""

import asyncio
import json
import math
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter, ValidationError

from drivers import registry
from drivers.base import Driver, Sensed, Setup
from drivers.errors import DeviceError, NotDone
from drivers.links.pool import LinkPool
from protocol.devices import Capabilities, Device
from protocol.model import InputError
from protocol.operations import ACTUATING, Operation, Pause, Sense
from protocol.permit import Permit, PermitError
from protocol.readings import Reading

T = TypeVar("T")

PATIENCE_S = 60.0
RETRY_S = 0.05


class Nonconforming(AssertionError):
    """Names the promise that the driver broke."""


class Witness(Protocol):
    """What the simulated device knows, found without going through the driver."""

    def actuations(self) -> int:
        """How many commands it has received that move, dose or switch something on."""

    def is_safe(self) -> bool:
        """Whether it is in its safe state."""

    def set_silent(self, silent: bool) -> None:
        """While silent, it neither hears nor answers."""


async def check_driver(
    name: str,
    table: Mapping[str, Any],
    witness: Witness,
    operations: Sequence[Operation] = (),
    folder: Path = Path(),
) -> None:
    """Raises Nonconforming. `table` is the device's table in `station.toml`.

    `operations` must succeed in that order, and the last should leave something switched on.
    """
    device: Device = TypeAdapter(Device).validate_python(dict(table))
    with _promise("an unknown option is refused"), suppress(ValidationError, InputError):
        misspelt = device.model_copy(update={"options": {**device.options, "no_such_option": 1}})
        registry.create(Setup(name, misspelt, folder, LinkPool(folder)))
        _require(False, "it was accepted")
    links = LinkPool(folder)
    driver = registry.create(Setup(name, device, folder, links))
    try:
        _check_declarations(driver, operations)
        await _check_reads(driver, witness)
        await _check_operations(driver, witness, operations)
        await _check_stopping(driver, witness)
        await _check_silence(driver, witness, operations)
    finally:
        await driver.close()
        await links.close()


def _check_declarations(driver: Driver, operations: Sequence[Operation]) -> None:
    can = driver.capabilities
    with _promise("every control is bounded"):
        for name, control in can.controls.items():
            _require(-math.inf < control.minimum <= control.maximum < math.inf, f"{name} is not")
    with _promise("every control and sense is tried"):
        keys = ("control", "kind", "reading")
        tried = {getattr(each, key, None) for each in operations for key in keys}
        left = {*can.controls, *can.senses, *can.measurements} - tried
        _require(not left, f"no operation for {left}")
    if any(isinstance(operation, ACTUATING) for operation in operations):
        with _promise("an actuator declares its safe state"):
            _require(can.safe_state != Capabilities().safe_state, "capabilities has none")


async def _check_reads(driver: Driver, witness: Witness) -> None:
    before = witness.actuations()
    with _promise("connect returns the same identity each time"):
        identity = await _connect(driver)
        _require(isinstance(identity, str) and identity != "", f"it gave {identity!r}")
        _require(identity == await _connect(driver), "it changed")
    with _promise("poll returns just the declared readings"):
        readings = await _soon(driver.poll())
        _require(set(readings) == set(driver.capabilities.readings), f"it gave {set(readings)}")
        for reading in readings.values():
            _require(isinstance(reading, Reading), f"{reading!r} is no Reading")
            has_number = reading.value is not None and math.isfinite(reading.value)
            _require(has_number or reading.quality == "bad", f"{reading} has no number")
    with _promise("a cancelled poll does no harm"):
        polling = asyncio.ensure_future(driver.poll())
        await asyncio.sleep(0)
        polling.cancel()
        await asyncio.gather(polling, return_exceptions=True)
        await _soon(driver.poll())
    with _promise("connect and poll actuate nothing"):
        _require(witness.actuations() == before, "the device was actuated")


async def _check_operations(
    driver: Driver, witness: Witness, operations: Sequence[Operation]
) -> None:
    with _promise("make_safe needs no permit"):
        await _soon(driver.make_safe())
    with _promise("an operation that it does not know raises NotDone"), suppress(NotDone):
        await _soon(driver.perform(_Leave(Pause(0, driver.name), live=True)))
        _require(False, "it was reported done")
    for operation in operations:
        with _promise(f"nothing is actuated under a revoked permit ({operation.op})"):
            before = witness.actuations()
            with suppress(PermitError, NotDone):
                await _soon(driver.perform(_Leave(operation, live=False)))
                _require(not _switches_on(operation), "it was reported done")
            await _soon(driver.poll())  # Whatever was sent has now arrived.
            _require(witness.actuations() == before, "the device was actuated")
        with _promise(f"an operation is carried out while polls go on ({operation.op})"):
            performing = asyncio.ensure_future(driver.perform(_Leave(operation, live=True)))
            try:
                await _soon(driver.poll())
                result = await _soon(performing)
            finally:
                performing.cancel()
            if isinstance(operation, Sense):
                _require(isinstance(result, Sensed), f"it gave {result!r}")
                assert result
                missing = {*operation.wells} - {*result.wells}
                _require(bool(result.faults) or not missing, f"it gave nothing for {missing}")
                for each in (result, *result.wells.values()):
                    json.dumps(dict(each.values), allow_nan=False)
            elif _switches_on(operation):
                _require(witness.actuations() > before, "the device received nothing")


async def _check_stopping(driver: Driver, witness: Witness) -> None:
    with _promise("halt reaches the safe state"):
        await _soon(driver.halt())
        await _soon(driver.poll())
        _require(witness.is_safe(), "the device is not safe")
    with _promise("make_safe reaches the safe state, and may be repeated"):
        for _ in range(2):
            await _soon(driver.make_safe())
            _require(witness.is_safe(), "the device is not safe")


async def _check_silence(driver: Driver, witness: Witness, operations: Sequence[Operation]) -> None:
    witness.set_silent(True)
    try:
        with _promise("poll raises DeviceError when the device is silent"), suppress(DeviceError):
            polling = asyncio.ensure_future(driver.poll())
            await asyncio.sleep(0)
            waits = not polling.done()
            await _soon(polling)
            _require(False, "it returned readings")
        with _promise("waiting for a reply does not block the event loop"):
            _require(waits, "poll never let another task run")
        if switching := [operation for operation in operations if _switches_on(operation)]:
            with _promise("done means confirmed"), suppress(DeviceError):
                await _soon(driver.perform(_Leave(switching[-1], live=True)))
                _require(False, f"a silent device's {switching[-1].op} was reported done")
            with _promise("make_safe reads the safe state back"), suppress(DeviceError):
                await _soon(driver.make_safe())
                _require(False, "a silent device was reported safe")
    finally:
        witness.set_silent(False)
    with _promise("connect recovers after a fault"):
        await _connect(driver)
        await _soon(driver.make_safe())
        await _soon(driver.poll())


class _Leave(Permit):
    def __init__(self, operation: Operation, *, live: bool) -> None:
        self._operation, self._live = operation, live

    @property
    def operation(self) -> Operation:
        return self._operation

    def check(self, device: str) -> None:
        if not self._live or device != self._operation.device:
            raise PermitError(f"{device} has no live permit")


def _switches_on(operation: Operation) -> bool:
    return isinstance(operation, ACTUATING) and getattr(operation, "value", True) is not None


async def _connect(driver: Driver) -> str:
    """As the station does, it tries again."""
    for _ in range(2):
        with suppress(DeviceError):
            return await _soon(driver.connect())
        await asyncio.sleep(RETRY_S)
    return await _soon(driver.connect())


async def _soon(work: Awaitable[T]) -> T:
    return await asyncio.wait_for(work, PATIENCE_S)


class _Unmet(Exception):
    pass


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise _Unmet(otherwise)


@contextmanager
def _promise(promise: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        found = str(error) if isinstance(error, _Unmet) else f"it raised {error!r}"
        raise Nonconforming(f"{promise}: {found}") from error
