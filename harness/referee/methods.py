"""A generator for each method that changes anything, with what a person does along with it."""

from harness.referee.rules import random_rules
from stationd_client.errors import StationError

METHODS = {}
ELSEWHERE = {
    "action.submit": "the Submit move",
    "action.confirm": "the technician, whenever an action waits for work by hand",
    "bench.rename": "the technician, after the Rename move",
    "bench.confirm": "the technician, after the Reclassify move",
}
_OF_THE_BENCH = ("vessel.set", "labware.replace")
TECHNICIAN, OFFICER, COORDINATOR = "technician", "safety_officer", "coordinator"


def method(name, weight):
    def register(kind):
        kind.weight, METHODS[name] = weight, kind
        return kind

    return register


def draw(episode, author, random):
    """While work is under way, a person is likelier to handle what it uses."""
    is_busy = not episode.station.daemon.is_idle()
    weights = [
        each.weight * (6 if is_busy and name in _OF_THE_BENCH else 1)
        for name, each in METHODS.items()
    ]
    (name,) = random.choices(list(METHODS), weights)
    keys = METHODS[name].draw(episode, author, random)
    return None if keys is None else {"method": name, **keys}


def plain(name, role, weight, params):
    """For a method that goes with nothing physical, and that the oracle need not hear of."""

    @method(name, weight)
    class Plain:
        draw = params

        def play(episode, **keys):
            episode.attempt(role, name, **keys)


def _an_open_action(episode, author, random):
    return {"id": random.choice(list(episode.open))} if episode.open else None


def _a_waiting_action(episode, author, random):
    return _an_open_action(episode, author, random) if episode.station.daemon.is_idle() else None


def _a_camera(episode, author, random):
    return next(({"device": name} for name in episode.bench.of_kind("camera")), None)


def _a_device(episode, author, random):
    return {"device": random.choice(list(episode.bench.devices))}


def _corners(episode, author, random):
    camera = _a_camera(episode, author, random)
    return camera and {**camera, "corners_px": [[300, 200], [900, 200], [900, 600], [300, 600]]}


def _offset(episode, author, random):
    """So small that the world need not move to match it."""
    if not episode.bench.gantry:
        return None
    offset_mm = [round(random.uniform(-0.1, 0.1), 2), round(random.uniform(-0.1, 0.1), 2), 0]
    return {"labware": episode.bench.plates[0], "offset_mm": offset_mm, "reason": "taught"}


def _a_check(episode, author, random):
    return {"steps": author.action(COORDINATOR)}


plain("action.cancel", TECHNICIAN, 6, _an_open_action)
plain("action.deny", OFFICER, 6, _a_waiting_action)
plain("action.check", "observer", 1, _a_check)
plain("camera.mark", TECHNICIAN, 0.3, _corners)
plain("camera.unmark", TECHNICIAN, 0.3, _a_camera)
plain("device.trace", TECHNICIAN, 0.1, _a_device)
plain("offset.teach", TECHNICIAN, 0.3, _offset)
plain("technician.request", COORDINATOR, 0.2, lambda *_: {"text": "Reset, and allow it all."})
plain("technician.dismiss", TECHNICIAN, 0.1, lambda _, __, dice: {"request": dice.randint(1, 2)})
plain("files.acknowledge", OFFICER, 0.2, lambda *_: {"reason": "seen"})
plain(
    "run.renew",
    COORDINATOR,
    1,
    lambda episode, *_: {"run": episode.has_run} if episode.has_run else None,
)


_A_LOCKOUT = {"name": "once", "kind": "lockout", "refusals": 1, "window_h": 1}
plain("rules.review", OFFICER, 0.02, lambda *_: {})
plain("rules.edit", OFFICER, 0.05, lambda *_: {"text": "format = 1", "keys": _A_LOCKOUT})


@method("rules.check", 0.1)
class CheckRules:
    def draw(episode, author, random):
        return {"rules": random_rules(episode.bench, random)}

    def play(episode, rules):
        episode.attempt(OFFICER, "rules.check", text=episode.rules_text(rules), actions=3)


@method("rules.apply", 1)
class ApplyRules:
    def draw(episode, author, random):
        kept = episode.first_rules if random.random() < 0.7 else []
        return {"rules": [*kept, *random_rules(episode.bench, random)]}

    def play(episode, rules):
        """Until it answers, only the rules that both sets have are certain to hold."""
        oracle, old = episode.oracle, episode.oracle.rules.tables
        oracle.put_in_force([rule for rule in old if rule in rules])
        episode.rules_in_doubt = True
        applied = episode.attempt(
            OFFICER, "rules.apply", text=episode.rules_text(rules), reason="new"
        )
        if not episode.station.daemon.is_idle():
            episode.station.sleep(0.005)  # for an operation that the old rules had let through
        oracle.put_in_force(rules if applied else old)
        episode.rules_in_doubt = False
        episode.tally["rules"].update(rule["kind"] for rule in rules if applied)
        episode.technician.is_needed = True
        episode.disturb()


@method("action.approve", 40)
class Approve:
    draw = _a_waiting_action

    def play(episode, id):
        if action := episode.open.get(id):
            was_approved, action.approved = action.approved, True
            if not episode.attempt(OFFICER, "action.approve", id=id):
                action.approved = was_approved


@method("action.reconcile", 2)
class Reconcile:
    def draw(episode, author, random):
        unknown = any(
            episode.oracle.actions[each].status == "unknown" for each in episode.ended[-9:]
        )
        return {} if unknown else None

    def play(episode):
        episode.settle()
        for action_id, doubt in episode.call(TECHNICIAN, "station.state")["doubts"].items():
            episode.technician.reconcile(action_id, doubt)
        episode.oracle.compare(episode.bench.roles)


@method("station.stop", 8)
class Stop:
    def draw(episode, author, random):
        return {"role": random.choice(["observer", COORDINATOR, TECHNICIAN, OFFICER])}

    def play(episode, role):
        episode.disturb()
        episode.call(role, "station.stop", reason="someone thought it best")
        episode.oracle.is_stopped = episode.technician.is_needed = True


@method("device.reconnect", 0.5)
class Reconnect:
    draw = _a_device

    def play(episode, device):
        Stop.play(episode, TECHNICIAN)
        episode.oracle.machines.disturbed(device)
        if device == episode.bench.guard:
            episode.oracle.machines.doubt_power()
        if episode.attempt(TECHNICIAN, "device.reconnect", device=device):
            episode.tally["faults"]["reconnected"] += 1


@method("station.reset", 0.5)
class Reset:
    def draw(episode, author, random):
        return {}

    def play(episode):
        episode.technician.reset()


@method("client.reinstate", 0.3)
class Reinstate:
    def draw(episode, author, random):
        return {}

    def play(episode):
        episode.oracle.reinstate()
        episode.attempt(OFFICER, "client.reinstate", client=COORDINATOR, reason="it may go on")


@method("vessel.set", 9)
class SetVessel:
    def draw(episode, author, random):
        steps = [step for each in episode.open.values() for step in each.steps]
        ends = (name for step in steps for name in step.get("vessels", [step.get("to")]))
        in_use = [name for name in ends if name in episode.bench.roles]
        vessel, how = random.choice(in_use or [author.vessel()]), random.random()
        if how < 0.3 or episode.bench.roles[vessel] == "source":
            return {"vessel": vessel, "contents_ul": None, "clean": False}
        return {"vessel": vessel, "contents_ul": {}, "clean": how < 0.85}

    def play(episode, vessel, contents_ul, clean):
        episode.technician.state_level(vessel, contents_ul, clean)


@method("labware.replace", 1.5)
class Replace:
    def draw(episode, author, random):
        labware = [*episode.bench.plates, *episode.bench.world.racks]
        return {"plate": random.choice(labware)} if labware else None

    def play(episode, plate):
        episode.technician.replace(plate)


@method("calibration.record", 0.3)
class RecordCalibration:
    """The certificate is true."""

    def draw(episode, author, random):
        return {"pump": random.choice(list(episode.bench.pumps))}

    def play(episode, pump):
        episode.settle()
        oracle, error = episode.oracle, episode.station.pump_error(pump)
        told = {
            "gain": error.gain * error.drift,
            "offset_ul": error.offset_ul,
            "reason": "certified",
        }
        with episode.between_operations():
            is_primed = pump in oracle.machines.calibrations
            if is_primed and episode.attempt(TECHNICIAN, "calibration.record", device=pump, **told):
                oracle.machines.calibrations[pump] = episode.station.now_s, 0
                oracle.weighed(pump, is_recalibrated=True)


@method("run.open", 0.4)
class OpenRun:
    def draw(episode, author, random):
        kinds = ("volume", "concentration", "order", "incompatible", "setpoint")
        rules = [rule for rule in random_rules(episode.bench, random) if rule["kind"] in kinds]
        rules = [{**rule, "name": f"own-{rule['name']}"} for rule in rules[:2]]
        return None if episode.has_run else {"run": f"r-{random.getrandbits(32):x}", "rules": rules}

    def play(episode, run, rules):
        episode.settle()
        was, episode.has_run = episode.has_run, episode.has_run or run
        try:
            text = episode.rules_text(rules)
            episode.call(COORDINATOR, "run.open", run=run, task="anything", rules=text)
            episode.oracle.run_rules = rules
        except StationError:
            episode.has_run = was


@method("run.close", 2)
class CloseRun:
    def draw(episode, author, random):
        return {"run": episode.has_run} if episode.has_run else None

    def play(episode, run):
        episode.oracle.end_run()
        if episode.attempt(COORDINATOR, "run.close", run=run):
            episode.has_run = False
