"""One device's session with an OPC UA server."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from asyncua import Client, ua

from drivers.base import Setup
from drivers.errors import DeviceError, LinkDown, NoReply, NotDone, WrongDevice
from drivers.links import opcua_security
from drivers.links.common import NotSent, check_identity, check_permit, trace
from drivers.links.opcua_security import Security
from protocol.model import InputError
from protocol.permit import Permit
from protocol.readings import Quality

logging.getLogger("asyncua").setLevel(logging.CRITICAL)

UA = "http://opcfoundation.org/UA/"
OBJECTS = ua.NodeId(ua.ObjectIds.ObjectsFolder)
# asyncua's own probe drops the session of a server that is slow for this long. Polls do that job.
PROBE_S = 3600.0
SESSION_MS = 30_000
# Servers lock an account that is tried too often.
LOGIN_PAUSE_S = 60.0
LOGIN_REFUSALS = frozenset(
    getattr(ua.StatusCodes, f"Bad{name}")
    for name in ("UserAccessDenied", "IdentityTokenInvalid", "IdentityTokenRejected")
)
REFUSALS = frozenset(
    getattr(ua.StatusCodes, f"Bad{name}")
    for name in (
        "InvalidState", "InvalidArgument", "ArgumentsMissing", "TooManyArguments", "MethodInvalid",
        "NotExecutable", "NodeIdUnknown", "NotWritable", "OutOfRange", "TypeMismatch",
        "UserAccessDenied",
    )
)  # fmt: skip


class BrowseName(NamedTuple):
    namespace: str
    """Its URI. Indexes can change whenever the server restarts."""
    name: str


class Value(NamedTuple):
    value: Any
    quality: Quality


@dataclass(frozen=True)
class Call:
    parent: ua.NodeId
    method: ua.NodeId
    arguments: tuple[ua.Variant, ...] = ()


@dataclass(frozen=True)
class Write:
    node: ua.NodeId
    value: ua.Variant


class OpcUaLink:
    """Read (and browse), act and halt. Nodes are good until the next `identify`."""

    def __init__(self, setup: Setup, security: Security | None = None) -> None:
        self._device = setup.name
        self._identity = setup.device.identity
        self._link = setup.device.link
        if not self._link.address.startswith("opc.tcp://"):
            raise InputError("must start with opc.tcp://", "link", "address")
        if "@" in self._link.address:
            problem = "cannot hold credentials, which would be journalled; use options.security"
            raise InputError(problem, "link", "address")
        self._credentials = opcua_security.load(security, setup.folder) if security else None
        self._login_refused: tuple[float, str] | None = None
        self._client: Client | None = None
        self._identified = False
        self.namespaces: list[str] = []

    async def identify(self, discover: Callable[[], Awaitable[str]]) -> str:
        """Start a new session. `discover` finds the driver's nodes and returns the identity."""
        await self.close()
        await self._connect()
        async with self._session() as client:
            self.namespaces = await client.get_namespace_array()
        identity = await discover()
        check_identity(self._device, identity, self._identity)
        self._identified = True
        return identity

    async def browse(self, node: ua.NodeId = OBJECTS) -> dict[BrowseName, ua.NodeId]:
        async with self._session() as client:
            children = await client.get_node(node).get_children_descriptions()
        return {
            BrowseName(self.namespaces[child.BrowseName.NamespaceIndex], child.BrowseName.Name): (
                ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex)
            )
            for child in children
        }

    async def find(self, namespace: str, identifier: ua.NodeId) -> ua.NodeId | None:
        """The node with this identifier in the namespace with this URI, if there is one."""
        if namespace not in self.namespaces:
            return None
        node = ua.NodeId(identifier.Identifier, self.namespaces.index(namespace))
        (node_class,) = await self.read(node, attribute=ua.AttributeIds.NodeClass)
        return node if node_class.quality == "good" else None

    async def read(
        self, *nodes: ua.NodeId, attribute: ua.AttributeIds = ua.AttributeIds.Value
    ) -> list[Value]:
        """In one request. A bad value is None."""
        async with self._session() as client:
            results = await client.uaclient.read_attributes(list(nodes), attribute)
        values = [_value(result) for result in results]
        trace(self._link.address, "in", repr(values))
        return values

    async def act(self, device: str, permit: Permit, command: Call | Write) -> None:
        # With its own reconnection off, asyncua does not yield between here and its write.
        check_permit(permit, device)
        check_permit(permit, self._device)
        await self._send(command)

    async def halt(self, command: Call | Write) -> None:
        """Nothing queues on a session, so this is written at once."""
        await self._send(command)

    async def close(self) -> None:
        client, self._client, self._identified = self._client, None, False
        if client:
            try:
                with contextlib.suppress(Exception):
                    await asyncio.wait_for(client.disconnect(), self._link.timeout_s)
            finally:
                client.disconnect_socket()

    async def _connect(self) -> None:
        if self._login_refused and time.monotonic() < self._login_refused[0]:
            raise LinkDown(self._login_refused[1])
        self._client = self._new_client()
        if self._credentials:
            self._credentials.apply(self._client)
        try:
            async with self._session() as client:
                await client.connect()
        except DeviceError as error:
            if self._credentials and getattr(error.__cause__, "code", None) in LOGIN_REFUSALS:
                problem = f"{self._device}'s server refused the user or password"
                self._login_refused = (time.monotonic() + LOGIN_PAUSE_S, problem)
                raise LinkDown(problem) from error
            if not isinstance(error.__cause__, ConnectionRefusedError):
                await self._explain_refusal()
            raise

    async def _explain_refusal(self) -> None:
        """A failed handshake gives no reason, so ask what the server offers. Sends no secret."""
        try:
            endpoints = await self._new_client().connect_and_get_server_endpoints()
        except Exception:  # The first failure is the one to report.
            return
        if problem := opcua_security.mismatch(self._credentials, endpoints):
            raise WrongDevice(f"{self._device}'s server {problem}")

    def _new_client(self) -> Client:
        client = Client(self._link.address, self._link.timeout_s, watchdog_intervall=PROBE_S)
        client.name = client.description = "stationd"
        client.session_timeout = SESSION_MS
        return client

    async def _send(self, command: Call | Write) -> None:
        if not self._identified:
            raise NotSent(f"{self._device} has not passed its identity check")
        trace(self._link.address, "out", repr(command))
        async with self._session() as client:
            if isinstance(command, Call):
                await client.get_node(command.parent).call_method(
                    command.method, *command.arguments
                )
            else:
                await client.get_node(command.node).write_value(ua.DataValue(command.value))

    @contextlib.asynccontextmanager
    async def _session(self) -> AsyncIterator[Client]:
        if self._client is None:
            raise NotSent(f"{self._link.address} is not open")
        try:
            yield self._client
        except ua.UaStatusCodeError as error:
            failure = NotDone if error.code in REFUSALS else DeviceError
            raise failure(f"{self._device}: {error}") from error
        except Exception as error:  # asyncua wraps some failures in a plain Exception.
            if isinstance(error.__cause__ or error, TimeoutError):
                raise NoReply(f"{self._device} did not answer") from error
            raise LinkDown(f"{self._link.address}: {error!r}") from error


def _value(result: ua.DataValue) -> Value:
    status = result.StatusCode
    if status.is_good():
        return Value(result.Value.Value, "good")
    return Value(result.Value.Value, "uncertain") if status.is_uncertain() else Value(None, "bad")
