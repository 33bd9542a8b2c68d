"""A shaker with an incubator, and no SiLA in it. Each server puts its own library in front.

A test changes it, and learns its state, by lines of JSON on standard input and output.
"""

import json
import os
import sys
import threading
import time

UUID = "2e0c8f6a-51d3-4b7e-9a44-0c1f5d7b3a90"


class LidOpen(Exception):
    pass


class Invalid(Exception):
    pass


def element(tag, name, body):
    about = f"<Identifier>{name}</Identifier><DisplayName>{name}</DisplayName>"
    return f"<{tag}>{about}<Description>{name}</Description>{body}</{tag}>"


def of_type(basic, unit=None, choices=(), **bounds):
    plain = f"<DataType><Basic>{basic}</Basic></DataType>"
    limits = "".join(f"<{key}>{value}</{key}>" for key, value in bounds.items())
    if choices:
        limits += f"<Set>{''.join(f'<Value>{each}</Value>' for each in choices)}</Set>"
    if unit:
        part = "<UnitComponent><SIUnit>Dimensionless</SIUnit><Exponent>1</Exponent></UnitComponent>"
        limits += f"<Unit><Label>{unit}</Label><Factor>1</Factor><Offset>0</Offset>{part}</Unit>"
    constrained = f"<Constrained>{plain}<Constraints>{limits}</Constraints></Constrained>"
    return f"<DataType>{constrained}</DataType>" if limits else plain


RPM = of_type("Integer", "rpm", MinimalInclusive=0, MaximalExclusive=2001)
MODE = of_type("String", choices=["Off", "Orbital", 'Figure "8"'])
CELSIUS = of_type("Real", "°C", MinimalExclusive=4, MaximalInclusive=95)
STATUS = "<DataType><DataTypeIdentifier>State</DataTypeIdentifier></DataType>"
STATE = element("Element", "Shaking", of_type("Boolean")) + element(
    "Element", "Fault", of_type("Integer")
)
NM = of_type("Integer", "nm", choices=[450, 600])

# For each feature: its properties (observable, type) and commands (observable, in, out).
FEATURES = {
    "Shaker": (
        {
            "TargetSpeed": (False, RPM),
            "Speed": (True, of_type("Real", "rpm")),
            "Mode": (False, MODE),
            "Status": (False, STATUS),
            "History": (False, f"<DataType><List>{of_type('Real')}</List></DataType>"),
            "Load": (False, of_type("Real", 'g"\n[commands.x]')),
        },
        {
            "Shake": (False, {"TargetSpeed": RPM}, {}),
            "Stop": (False, {}, {}),
            "SetMode": (False, {"Mode": MODE}, {}),
            "Weigh": (False, {}, {"Mass": of_type("Real", "g", MinimalInclusive=0)}),
        },
    ),
    "Incubator": (
        {"Target": (False, CELSIUS), "Filter": (False, NM)},
        {
            "Heat": (True, {"Target": CELSIUS}, {}),
            "SetFilter": (False, {"Filter": NM}, {}),
            "Scan": (True, {"Well": of_type("String"), "Light": NM}, {"Density": of_type("Real")}),
        },
    ),
}


def definition(feature):
    properties, commands = FEATURES[feature]
    observable = {True: "<Observable>Yes</Observable>", False: "<Observable>No</Observable>"}
    errors = "<DefinedExecutionErrors><Identifier>LidOpen</Identifier></DefinedExecutionErrors>"
    body = ""
    for name, (is_observable, parameters, responses) in commands.items():
        parts = [element("Parameter", *each) for each in parameters.items()]
        parts += [element("Response", *each) for each in responses.items()]
        body += element("Command", name, observable[is_observable] + "".join(parts) + errors)
    for name, (is_observable, kind) in properties.items():
        body += element("Property", name, observable[is_observable] + kind)
    body += element("DefinedExecutionError", "LidOpen", "")
    state = f"<DataType><Structure>{STATE}</Structure></DataType>"
    body += element("DataTypeDefinition", "State", state)
    head = 'xmlns="http://www.sila-standard.org" SiLA2Version="1.0" FeatureVersion="1.0"'
    head += ' Originator="org.example" Category="lab"'
    return element("Feature", feature, body).replace("<Feature>", f"<Feature {head}>")


class Instrument:
    def __init__(self):
        self.on_speed = lambda: None
        self.state = {}
        self.reset()

    def reset(self):
        self.state.update(TargetSpeed=0, Speed=0.0, Mode="Off", Target=20.0, Filter=450, Load=1.5)
        self.state.update(History=[1.0], fault=0, mass=12.5, heard=[], ended=[])
        # Each names commands or properties: those that wait, do nothing, or raise an error.
        self.state.update(held=[], ignored=[], errors={}, stalled=False)

    def get(self, name):
        if name in self.state["errors"]:
            raise RuntimeError("the sensor is unplugged")
        status = {"Shaking": self.state["Speed"] > 0, "Fault": self.state["fault"]}
        return status if name == "Status" else self.state[name]

    def run(self, name, *values):
        """Blocks. Gives the command's responses."""
        state, call = self.state, [name, *values]
        state["heard"].append(call)
        while call in state["held"]:
            time.sleep(0.01)
        if error := state["errors"].get(name):
            raise {"defined": LidOpen, "invalid": Invalid}.get(error, RuntimeError)("it\nis stuck")
        if name in ("Shake", "Heat", "SetMode", "SetFilter") and name not in state["ignored"]:
            key = {"Shake": "TargetSpeed", "Heat": "Target"}.get(name, name.removeprefix("Set"))
            state[key] = values[0]
        if name in ("Shake", "Stop") and name not in state["ignored"] and not state["stalled"]:
            state["Speed"] = float(values[0]) if values else 0.0
            self.on_speed()
        state["ended"].append(call)
        if name == "Scan":
            return [int(values[0][1:]) / 10 + values[1] / 1000]
        return [state["mass"]] if name == "Weigh" else []

    def obey(self, port):
        """Until the test's end of the pipe closes."""

        def listen():
            print(json.dumps({"port": port}), flush=True)
            for line in sys.stdin:
                if (changes := json.loads(line)).pop("reset", False):
                    self.reset()
                    self.on_speed()
                self.state.update(changes)
                print(json.dumps(self.state), flush=True)
            os._exit(0)

        threading.Thread(target=listen).start()
