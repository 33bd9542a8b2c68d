"""The instrument, served by PyPI's sila2: PORT [KEY CERTIFICATE]."""

import logging
import sys
import threading
from pathlib import Path
from queue import Queue

import sila2.discovery.broadcaster
from instrument import FEATURES, UUID, Instrument, Invalid, LidOpen, definition
from sila2.framework import DefinedExecutionError, Feature, ValidationError
from sila2.server import FeatureImplementationBase, SilaServer

logging.disable()
# It would join the multicast group even with discovery off.
sila2.discovery.broadcaster.Zeroconf = lambda: None
instrument = Instrument()
server = SilaServer("Shaker", "Shaker", "For tests", "1.0", "https://example.org", UUID)


def handler(feature, name):
    def handle(*values, metadata, instance=None):
        if instance:
            instance.begin_execution()
        try:
            return next(iter(instrument.run(name, *values)), None)
        except LidOpen as error:
            raise DefinedExecutionError(
                feature.defined_execution_errors["LidOpen"], str(error)
            ) from None
        except Invalid as error:
            refusal = ValidationError(str(error))
            parameter = feature[name].parameters.fields[0]
            refusal.parameter_fully_qualified_identifier = parameter.fully_qualified_identifier
            raise refusal from None

    return handle


speeds = Queue()
instrument.on_speed = lambda: speeds.put(instrument.get("Speed"))
instrument.on_speed()
for identifier, (properties, commands) in FEATURES.items():
    feature, served = Feature(definition(identifier)), FeatureImplementationBase(server)
    served._Speed_producer_queue, served.Speed_on_subscription = speeds, lambda metadata: None
    for name in properties:
        setattr(served, f"get_{name}", lambda metadata, name=name: instrument.get(name))
    for name in commands:
        setattr(served, name, handler(feature, name))
    server.set_feature_implementation(feature, served)

port, files = int(sys.argv[1]), [Path(each).read_bytes() for each in sys.argv[2:]]
bound, add_port = [], f"add_{'secure' if files else 'insecure'}_port"
bind = getattr(server.grpc_server, add_port)
setattr(server.grpc_server, add_port, lambda *where, **how: bound.append(bind(*where, **how)))
if files:
    server.start("127.0.0.1", port, *files, enable_discovery=False)
else:
    server.start_insecure("127.0.0.1", port, enable_discovery=False)
instrument.obey(*bound)
threading.Event().wait()
