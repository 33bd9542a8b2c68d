import pytest

from drivers import profiles
from edge.files.folder import Folder
from edge.files.profile_file import parse_profile
from edge.files.station_file import load_station
from edge.files.toml_file import FileError
from tests.profiles.support import changed, example, load, write_station

STIRRER, BATH, SHAKER = (example(f"Example {name}") for name in ("stirrer", "bath", "shaker"))
RELAY = (profiles.BUNDLED / "waveshare-relay.toml").read_text()
NOWHERE = "tcp://127.0.0.1:1"
TWIN = 'safe = 0\n[commands.twin]\ntable = "holding"\naddress = 10\nmin = 0\nmax = 1\nsafe = 0'
BATH_STOP = BATH[BATH.index("[commands.celsius.stop]") :]

MISTAKES = [
    (STIRRER, "min = 0\n", "", "22: commands.rpm.min: is required"),
    (STIRRER, "max = 1500\n", "", "22: commands.rpm.max: is required"),
    (STIRRER, "max = 1500", "max = inf", "27: commands.rpm.max: must be a finite"),
    (STIRRER, "max = 1500", "max = 0", "27: commands.rpm.max: must be above min"),
    (STIRRER, "max = 1500", "max = 70000", "27: commands.rpm.max: 70000 does not fit"),
    (STIRRER, "safe = 0\n", "", "22: commands.rpm.safe: is required"),
    (STIRRER, "safe = 0", "safe = 0.5", "28: commands.rpm.safe: 0.5 cannot be sent exactly"),
    (STIRRER, "safe = 0", "save = 0", "28: commands.rpm.save: unknown key; did you mean 'safe'"),
    (STIRRER, "safe = 0", "safe = 0\ntolerance = 750", "29: commands.rpm.tolerance: "),
    (STIRRER, "safe = 0", "safe = 0\nchoices = [0, 99]", "29: commands.rpm.choices: must have"),
    (STIRRER, "safe = 0", "safe = 0\nchoices = [0, 0.5, 1500]", "29: commands.rpm.choices: 0.5"),
    (STIRRER, "safe = 0", "safe = 0\nbit = 1", "29: commands.rpm.bit: cannot be written"),
    (STIRRER, "safe = 0", TWIN, "31: commands.twin.address: is also written by rpm"),
    (STIRRER, 'rpm]\ntable = "holding"', 'rpm]\ntable = "input"', "23: commands.rpm.table: "),
    (STIRRER, "scale = 0.1", 'type = "float32"', "10: readings.speed.word_order: is required"),
    (STIRRER, "[readings.speed]", "[readings.rpm]", "22: commands.rpm: is used twice"),
    (STIRRER, "equals = 0x5717", "", "5: identity: give either equals"),
    (STIRRER, "healthy = 0", 'healthy = 0\nspoils = ["sped"]', "20: faults.fault.spoils: unknown"),
    (STIRRER, "{ 1 =", "{ one =", "20: faults.fault.codes.one: a code is a whole number"),
    (STIRRER, "format = 1", "format = 2", "1: format: is 2, and this stationd reads up to 1"),
    (STIRRER, '"modbus"', '"Modbus"', "2: protocol: unknown protocol 'Modbus'; did you mean"),
    (BATH, "min = 5\n", "", "8: commands.celsius.min: is required"),
    (BATH, BATH_STOP, "", "8: commands.celsius.stop: is required"),
    (BATH, 'read_back = { send = "SP?"', "#", "8: commands.celsius.read_back: is required"),
    (BATH, '"SP {value}"', r'"SP {value}\r\nRUN"', "9: commands.celsius.send: must be one line"),
    (BATH, '"SP {value}"', '"SP {valeu}"', "9: commands.celsius.send: has the unknown field"),
    (BATH, '"SP {value}"', '"SP 5"', "9: commands.celsius.send: must have {value} once"),
    (BATH, "decimals = 1", r'words = { "A\rRUN" = 5 }', "11: commands.celsius.words.A\rRUN: "),
    (BATH, "decimals = 1", "words = { LOW = 5 }", "11: commands.celsius.words: needs a word"),
    (BATH, "PV {value} C", "{any}{value}", "6: readings.temperature.reply: needs a separator"),
    (SHAKER, "safe = 0\n", "", "9: commands.rpm.safe: is required"),
    (SHAKER, "read_back =", "#", "9: commands.rpm.read_back: is required"),
    (SHAKER, '"uint16"', '"uint8"', "14: commands.rpm.max: 2000 does not fit"),
    (SHAKER, "nsu=urn:example:shaker;s=Speed", "ns=2;s=Speed", "7: readings.speed.node: must be"),
    (SHAKER, "s=Speed", "i=x", "7: readings.speed.node: must be"),
    (SHAKER, "maker:Setpoint", "2:Setpoint", "16: commands.rpm.read_back.path: unknown namespace"),
]


@pytest.mark.parametrize(("text", "old", "new", "message"), MISTAKES, ids=[m[3] for m in MISTAKES])
def test_a_mistake_names_its_file_line_and_key(text, old, new, message):
    with pytest.raises(FileError) as raised:
        parse_profile("device.toml", changed(text, old, new))
    assert str(raised.value).startswith(f"device.toml, line {message}")


@pytest.mark.parametrize(
    ("profile", "options", "message"),
    [
        (STIRRER, "unit = 0", "options.unit: "),
        (BATH, "unit = 1", "options.unit: unknown key"),
        (RELAY, "", "options: name the channels in use"),
        (RELAY, "inputs = { a = 32 }", "options.inputs.a: "),
        (RELAY, "inputs = { a = 0 }, outputs = { a = 0 }", "options.outputs.a: is already"),
    ],
    ids=range(5),
)
def test_a_mistake_in_the_options_is_station_tomls(tmp_path, profile, options, message):
    with pytest.raises(FileError, match=rf"station\.toml, line \d+: devices\.device\.{message}"):
        load(tmp_path, profile, "port", f"options = {{ {options} }}")


def test_a_profile_must_be_inside_the_folder(tmp_path):
    (inner := tmp_path / "inner").mkdir()
    (tmp_path / "device.toml").write_text(STIRRER)
    file = write_station(inner, STIRRER, NOWHERE).station_file
    text = file.read_text()
    for driver in ("../device.toml", tmp_path / "device.toml", "missing.toml"):
        file.write_text(changed(text, "device.toml", str(driver)))
        with pytest.raises(FileError, match=r"driver: there is no file .* inside"):
            load_station(Folder(inner))


def test_a_profile_saved_on_windows_is_the_same(tmp_path):
    clean = load(tmp_path, STIRRER, NOWHERE)
    assert (
        load(tmp_path, "\ufeff" + STIRRER.replace("\n", "\r\n"), NOWHERE).profiles == clean.profiles
    )
