"""The conformance check's witness, for a device on the simulated bench."""

from drivers.plugin import check_driver
from tests.drivers.bench import DEVICES


class Witness:
    def __init__(self, bench, name):
        self._bench, self._name = bench, name

    def actuations(self):
        return self._bench.truth(self._name)["actuations"]

    def is_safe(self):
        truth = self._bench.truth(self._name)
        outputs = [truth.get(key) for key in ("moving", "running", "rpm", "lamp")]
        return not any([*outputs, *truth.get("coils", [])])

    def set_silent(self, silent):
        self._bench.fault(*(("silent", self._name) if silent else ("clear",)))


async def check(bench, name, operations, **changes):
    table = DEVICES[name] | {"link": bench.link(name) | {"timeout_s": 0.5}} | changes
    await check_driver(name, table, Witness(bench, name), operations, bench.folder)
