import subprocess
import sys

import pytest
from pydantic import ValidationError

from drivers.links.pool import LinkPool
from protocol.model import InputError
from tests.drivers.bench import DEVICES, create


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("gantry", {"driver": "gerbil"}, "driver: there is no driver 'gerbil'; choose from cavro"),
        ("gantry", {"driver": "base"}, "driver: there is no"),
        ("gantry", {"driver": "../grbl"}, "driver: there is no"),
        ("gantry", {"driver": "cavro"}, "driver: cavro drives a pump, not a gantry"),
        ("gantry", {"link": {"address": "http://127.0.0.1"}}, "link.address: "),
        ("io", {"link": {"address": "tcp://127.0.0.1:port"}}, "link.address: "),
        ("reader", {"link": {"address": "sim/reader"}}, "link.address: "),
        ("pump-red", {"flow_ul_s": 900}, "flow_ul_s: must be from 0.417 to 500"),
        ("pump-red", {"stroke_steps": 1000}, "stroke_steps: "),
        ("heater", {"max_celsius": 7000}, "max_celsius: "),
        ("io", {"options": {"outputs": {"a": 0, "b": 0}}}, "options.outputs.a: "),
    ],
)
def test_bad_configuration_names_its_key(tmp_path, name, changes, message):
    with pytest.raises(InputError) as raised:
        create(name, LinkPool(tmp_path), tmp_path, **changes)
    assert str(raised.value).startswith(message)


@pytest.mark.parametrize("name", DEVICES)
def test_an_unknown_option_is_refused(tmp_path, name):
    with pytest.raises(ValidationError, match="adress"):
        create(name, LinkPool(tmp_path), tmp_path, options={"adress": 1})


def test_devices_on_one_port_need_one_protocol_and_different_addresses(tmp_path):
    links = LinkPool(tmp_path)
    create("pump-red", links, tmp_path)
    with pytest.raises(InputError, match="pump-red, which has the same address"):
        create("pump-green", links, tmp_path, options={"address": 1})
    with pytest.raises(InputError, match="another protocol"):
        create("balance", links, tmp_path, link={"address": "sim/pumps"})


def test_serial_drivers_import_no_other_bus_library():
    script = (
        "import sys, drivers.registry, drivers.cavro, drivers.grbl, drivers.mt_sics;"
        "sys.exit(bool({'pymodbus', 'asyncua', 'numpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
