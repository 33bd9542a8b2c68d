"""The instrument, served by unitelabs-sila: PORT [KEY CERTIFICATE]."""

import asyncio
import logging
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from instrument import FEATURES, UUID, Instrument, Invalid, LidOpen, definition
from sila import server as sila

logging.disable()
instrument = Instrument()
FACTORIES = {
    "unobservable_command_factory": sila.UnobservableCommand,
    "observable_command_factory": sila.ObservableCommand,
    "unobservable_property_factory": sila.UnobservableProperty,
    "observable_property_factory": sila.ObservableProperty,
}


def handler(feature, command):
    async def handle(metadata, command_execution=None, **values):
        try:
            results = await asyncio.to_thread(instrument.run, command.identifier, *values.values())
        except LidOpen as error:
            raise feature.errors["LidOpen"](str(error)) from None
        except Invalid as error:
            raise sila.ValidationError(str(error), next(iter(values))) from None
        return dict(zip(command.responses, results, strict=True))

    return handle


def getter(name, is_observable):
    async def subscribe(metadata):
        last = None
        while True:
            if last != (last := instrument.get(name)):
                yield {name: last}
            await asyncio.sleep(0.05)

    return subscribe if is_observable else lambda metadata: {name: instrument.get(name)}


async def serve(port, key=None, certificate=None):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(16))
    tls = {"tls": bool(key), "private_key": key, "certificate_chain": certificate}
    server = sila.Server(sila.ServerConfig("127.0.0.1", port, uuid=UUID, type="Shaker", **tls))
    for identifier in FEATURES:
        feature = sila.Feature.from_definition(definition(identifier), FACTORIES)
        for name, each in feature.properties.items():
            each.function = getter(name, each.observable)
        for each in feature.commands.values():
            each.function = handler(feature, each)
        server.register_feature(feature)
    await server.start()
    instrument.obey(int(server._address.rpartition(":")[2]))
    await asyncio.Event().wait()


asyncio.run(serve(int(sys.argv[1]), *(Path(each).read_bytes() for each in sys.argv[2:])))
