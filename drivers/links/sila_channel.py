"""One gRPC connection, whose failures become a driver's errors.

Left to itself gRPC reconnects, holds a call until it has, and sends some calls again. Each of
those could deliver a command after its permit has gone, or to a server that nobody has identified.
"""

import asyncio
import base64
import binascii
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import grpc

from drivers.errors import DeviceError, LinkDown, WrongDevice
from drivers.links.common import NotSent
from drivers.links.sila_security import Pin
from drivers.links.unanswered import Unanswered

MAX_REPLY_BYTES = 1024 * 1024
_SHOWN = 300
_READY = grpc.ChannelConnectivity.READY
_OPTIONS = (
    ("grpc.enable_retries", 0),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.enable_http_proxy", 0),
    # Otherwise a new channel takes over an old one's connection, and its back-off.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.max_receive_message_length", MAX_REPLY_BYTES),
)


@dataclass(frozen=True)
class Request:
    method: str
    message: bytes
    timeout_s: float
    until: Callable[[bytes], bool] | None = None
    """For a stream: which message is the answer."""

    def __str__(self) -> str:
        return f"{self.method} {self.message.hex()}".strip()


class Answer(NamedTuple):
    message: bytes
    error: bytes = b""
    """A SiLA error, in place of the message."""


def shown(text: object) -> str:
    """A server's words, bounded, and safe to print."""
    return repr(str(text)[:_SHOWN])


class Channel:
    def __init__(self, device: str, target: str, pin: Pin | None) -> None:
        self._device, self._target, self._pin = device, target, pin
        self._channel: Any = None
        self._loss: asyncio.Task[None] | None = None
        self._has_failed = False
        """A call may fail before gRPC's own state shows the loss."""

    async def open(self, first: Request) -> Answer:
        target = f"dns:///{self._target}"
        if self._pin:
            options = (*_OPTIONS, ("grpc.ssl_target_name_override", self._pin.name))
            credentials = grpc.ssl_channel_credentials(root_certificates=self._pin.pem)
            channel = grpc.aio.secure_channel(target, credentials, options)
        else:
            channel = grpc.aio.insecure_channel(target, _OPTIONS)
        self._channel, self._has_failed = channel, False
        try:
            answer = await self._call(first, None)
        except DeviceError as error:
            await self.close()
            if problem := self._mismatch(str(error.__cause__)):
                raise WrongDevice(f"{self._device}'s server {problem}") from error
            raise
        self._loss = asyncio.create_task(channel.wait_for_state_change(_READY))
        return answer

    async def ask(self, request: Request, last_check: Callable[[], None] | None = None) -> Answer:
        """Nothing yields between `last_check` and the writing of the message."""
        self._require_connection()
        return await self._call(request, last_check)

    async def close(self) -> None:
        channel, loss, self._channel, self._loss = self._channel, self._loss, None, None
        if loss:
            loss.cancel()
        if channel:
            await channel.close()

    def _require_connection(self) -> None:
        is_lost = self._has_failed or self._loss is None or self._loss.done()
        if is_lost or self._channel.get_state() != _READY:
            raise NotSent(f"{self._device} is not connected")

    async def _call(self, request: Request, last_check: Callable[[], None] | None) -> Answer:
        limits = {"timeout": request.timeout_s, "wait_for_ready": False}
        if request.until:
            call = self._channel.unary_stream(request.method)(request.message, **limits)
        elif last_check:  # The same on the wire, but the message is written in a step of its own.
            call = self._channel.stream_unary(request.method)(**limits)
        else:
            call = self._channel.unary_unary(request.method)(request.message, **limits)
        try:
            if last_check:
                await self._write(call, request.message, last_check)
            if request.until is None:
                return Answer(await call)
            while (message := await call.read()) is not grpc.aio.EOF:
                if request.until(message):
                    return Answer(message)
            raise Unanswered(f"{self._device} ended {_name(request)} early", b"", False)
        except grpc.aio.AioRpcError as error:
            return self._failure(request, error)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise LinkDown(f"{self._device}'s connection was closed") from None
        finally:
            call.cancel()

    async def _write(self, call: Any, message: bytes, last_check: Callable[[], None]) -> None:
        try:
            await call.wait_for_connection()
        except grpc.aio.AioRpcError as error:
            raise NotSent(f"{self._device} took no command: {_cause(error.details())}") from error
        self._require_connection()
        last_check()
        with suppress(asyncio.InvalidStateError):  # It has ended, and its status says how.
            await call.write(message)
            await call.done_writing()

    def _failure(self, request: Request, error: Any) -> Answer:
        code, details = error.code(), error.details() or ""
        if code == grpc.StatusCode.ABORTED:
            with suppress(binascii.Error, ValueError):
                if encoded := base64.b64decode(details):
                    return Answer(b"", encoded)
        if code == grpc.StatusCode.DEADLINE_EXCEEDED:
            problem = f"{self._device} did not answer {_name(request)} in {request.timeout_s:g} s"
            raise Unanswered(problem, b"", False) from error
        self._has_failed |= code == grpc.StatusCode.UNAVAILABLE
        if code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            raise LinkDown(f"{self._device} {self._why_down(details)}") from error
        problem = f"{self._device} answered {_name(request)} with {code.name}: {shown(details)}"
        raise DeviceError(problem) from error

    def _why_down(self, details: str) -> str:
        if self._loss:
            return "has lost its connection"
        if "refused" in details:
            return "refuses the connection"
        hint = "" if self._pin else "; it may take only TLS"
        return f"takes no connection ({_cause(details)}){hint}"

    def _mismatch(self, details: str) -> str | None:
        if self._pin and ("CERTIFICATE_VERIFY_FAILED" in details or "Hostname Verif" in details):
            first, last = self._pin.valid
            if not first <= datetime.now(UTC) <= last:
                return f"has a pinned certificate valid from {first:%F %R} to {last:%F %R} UTC"
            return "has a certificate other than options.security.server_certificate"
        return "does not speak TLS" if "WRONG_VERSION_NUMBER" in details else None


def _cause(details: str) -> str:
    """Without the address before it, which a trace must not hold."""
    return shown(str(details).rpartition(": ")[2])


def _name(request: Request) -> str:
    return request.method.rpartition("/")[2]
