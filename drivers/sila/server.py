"""A SiLA server's features, properties and commands, and what each of its errors proves."""

from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from typing import Any

from sila import framework as sila
from sila.client.sila_service import create_sila_service

from drivers.confirm import after_acting, looks
from drivers.errors import DeviceError, NoReply, NotDone, WrongDevice
from drivers.links.sila import SilaLink
from drivers.links.sila_channel import Answer, Request, shown
from drivers.profiles.sila import SERVICE, Invocation
from drivers.sila.messages import Command, Feature, Property, Scalar, parse_feature
from protocol.permit import Permit

# The station allows a safe state 10 s, with its read-back.
HALT_S = 3.0
# TLS, and a server that builds a definition when it is asked, take longer than a reading.
_OPENING_S = 5.0
_FOLLOW_S = 1.0
_SERVICE = Feature(create_sila_service())
_Status = sila.CommandExecutionStatus
# The standard has these raised before a command's execution begins.
_BEFORE_EXECUTION = (
    sila.ValidationError,
    sila.CommandExecutionNotAccepted,
    sila.InvalidMetadata,
    sila.NoMetadataAllowed,
)


class Server:
    def __init__(self, device: str, link: SilaLink) -> None:
        self._device, self._link = device, link
        self._opening_s = max(link.timeout_s, _OPENING_S)

    async def identify(self, discover: Callable[[], Awaitable[str]]) -> str:
        """The identity is what `discover` returns, and then the server's UUID."""
        asked = _SERVICE.properties["ServerUUID"]

        async def with_uuid(answer: Answer) -> str:
            uuid = (await self._link.decode(asked.value.decode, answer.message)).get("ServerUUID")
            if not (uuid and len(uuid) <= 64 and uuid.isprintable()):
                raise WrongDevice(f"{self._device}'s server gives no sound ServerUUID")
            return f"{await discover()} {uuid}"

        return await self._link.identify(Request(asked.method, b"", self._opening_s), with_uuid)

    async def about(self, name: str) -> Any:
        """A property of the SiLAService feature."""
        return (await self.read(_SERVICE.properties[name])).get(name)

    async def feature(self, identifier: str) -> Feature:
        if identifier == SERVICE:
            return _SERVICE
        command = _SERVICE.commands["GetFeatureDefinition"]
        message = command.parameters.encode({"FeatureIdentifier": identifier})
        answer = await self._link.read(Request(command.method, message, self._opening_s))
        if answer.error:
            raise WrongDevice(f"{self._device}'s server has no feature {identifier}")
        responses = await self._link.decode(command.responses.decode, answer.message)
        try:
            return await self._link.decode(parse_feature, responses["FeatureDefinition"].encode())
        except Exception as error:  # The library raises many kinds.
            problem = f"{self._device}'s definition of {identifier} cannot be read: {shown(error)}"
            raise WrongDevice(problem) from error

    async def read(self, asked: Property) -> dict[str, Any]:
        """Empty after a SiLA error. A subscription begins with the value as it is now."""
        until = (lambda _: True) if asked.is_observable else None
        answer = await self._link.read(Request(asked.method, b"", self._link.timeout_s, until))
        return await self._link.decode(asked.value.decode, answer.message)

    async def act(
        self, permit: Permit, command: Command, values: Mapping[str, Scalar], how: Invocation
    ) -> dict[str, Any]:
        """Gives its responses."""
        request = Request(command.method, command.parameters.encode(values), how.within_s)
        answer = await self._link.act(permit, request)
        self._require_success(answer, how, _BEFORE_EXECUTION)
        if command.is_observable:
            with after_acting():
                answer = await self._see_out(command, answer, how, how.within_s)
            self._require_success(answer, how)
        return await self._link.decode(command.responses.decode, answer.message)

    async def halt(self, command: Command, values: Mapping[str, Scalar], how: Invocation) -> None:
        timeout_s = max(self._link.timeout_s, HALT_S)
        request = Request(command.method, command.parameters.encode(values), timeout_s)
        answer = await self._link.halt(request)
        self._require_success(answer, how, _BEFORE_EXECUTION)
        if command.is_observable:
            with suppress(NoReply):  # It was accepted, and may take long. Read-back decides.
                self._require_success(await self._see_out(command, answer, how, HALT_S), how)

    async def close(self) -> None:
        await self._link.close()

    async def _see_out(
        self, command: Command, accepted: Answer, how: Invocation, within_s: float
    ) -> Answer:
        try:
            confirmation = sila.CommandConfirmation.decode(accepted.message)
            execution = confirmation.command_execution_uuid.encode()
            status = await self._await_status(command, execution, how, within_s)
        except (sila.DecodeError, ValueError) as error:
            raise NoReply(f"{self._device}'s word on {how.command} was not understood") from error
        if status == _Status.RUNNING:
            return Answer(b"")
        result = Request(f"{command.method}_Result", execution, self._link.timeout_s)
        answer = await self._link.read(result)
        if status == _Status.FINISHED_WITH_ERROR and not answer.error:
            raise DeviceError(f"{self._device} failed in {how.command}, and gave no reason")
        return answer

    async def _await_status(
        self, command: Command, execution: bytes, how: Invocation, within_s: float
    ) -> int:
        """Subscribes anew each second: a server can miss an end that comes as it subscribes."""
        wanted = _Status.RUNNING if how.done_when == "running" else _Status.FINISHED_SUCCESSFULLY
        request = Request(
            f"{command.method}_Info", execution, _FOLLOW_S, lambda info: _status(info) >= wanted
        )
        async for _ in looks(within_s):
            try:
                info = await self._link.read(request)
            except NoReply:
                continue
            if info.error:
                problem = f"{self._device} lost track of {how.command}: {_words(info.error)}"
                raise DeviceError(problem)
            return _status(info.message)
        raise NoReply(f"{self._device}'s {how.command} was not {how.done_when} in {within_s:g} s")

    def _require_success(
        self, answer: Answer, how: Invocation, refusals: Collection[type[Exception]] = ()
    ) -> None:
        """An execution error can come at any point of the work, so it proves nothing by itself."""
        if not answer.error:
            return
        error = _error(answer.error)
        is_listed = isinstance(error, sila.DefinedExecutionError) and _name(error) in how.refusals
        if is_listed or type(error) in refusals:
            raise NotDone(f"{self._device} refused {how.command}: {_words(answer.error)}")
        raise DeviceError(f"{self._device} failed in {how.command}: {_words(answer.error)}")


def _status(info: bytes) -> int:
    return sila.CommandExecutionInfo.decode(info).status


def _error(encoded: bytes) -> sila.SiLAError:
    try:
        return sila.SiLAError.decode(encoded)
    except Exception:  # The library raises many kinds.
        return sila.UndefinedExecutionError("its error could not be read")


def _name(error: sila.SiLAError) -> str:
    if isinstance(error, sila.DefinedExecutionError):
        with suppress(RuntimeError):  # It came with no sound identifier.
            return str(error.fully_qualified_identifier).rpartition("/")[2]
    return type(error).__name__


def _words(encoded: bytes) -> str:
    error = _error(encoded)
    return f"{_name(error)} {shown(error.message)}"
