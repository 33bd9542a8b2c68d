"""A plug-in that runs in a child and misbehaves on request, and a station to put it in."""

from pathlib import Path

from harness.rig import CHECKOUT, wait_until

PEERS_PYTHON = CHECKOUT / ".venv-peers/bin/python"
TRICKS = (
    "works", "blocks", "holds_the_gil", "waits_for_ever", "floods", "crashes", "chatters",
    "blocks_later", "goes_on_late", "says_too_much", "speaks_unasked",
)  # fmt: skip
NOT_NEEDED = (
    "gantry", "pump-red", "pump-green", "pump-blue", "pump-water", "reader", "camera", "io",
)  # fmt: skip


def install(site):
    """As pip would, in a folder that is to be on the path."""
    (record := Path(site, "fickle-1.dist-info")).mkdir(parents=True)
    (record / "METADATA").write_text("Name: fickle\nVersion: 1\n")
    entry = "[stationd.drivers]\nfickle = harness.children.plug_in:Fickle\n"
    (record / "entry_points.txt").write_text(entry)


def add_fickle(rig):
    """Leaves the colour example its guard, heater and balance."""
    install(site := rig.directory / "site")
    rig.environment["PYTHONPATH"] += f":{site}"
    rig.drop_devices(*NOT_NEEDED)
    table = (
        '[devices.fickle]\nkind = "instrument"\ndriver = "fickle"\nmoves_material = false\n'
        'link = { address = "wire" }\npoll_s = 0.1\noptions = { heartbeat_timeout_s = 5 }\n'
    )
    rig.write("station.toml", f"{rig.read('station.toml')}\n{table}")
    rule = '[[rule]]\nname = "fill"\nkind = "volume"\nvessels = "plate/*"\nmax_ul = 300\n'
    rig.write("rules.toml", f"format = 1\n{rule}")
    return rig


def trick(name):
    return {"do": "set", "device": "fickle", "control": "trick", "value": TRICKS.index(name)}


def heard(folder):
    """Every command that has reached the device."""
    wire = Path(folder, "wire")
    return wire.read_text().split() if wire.exists() else []


def children_of(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def keeper_and_worker(rig):
    (keeper,) = children_of(rig.daemon.pid)
    (worker,) = children_of(keeper)
    return keeper, worker


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def make_ready(rig):
    """After any trick: the child is back, and nothing is in doubt."""

    def is_ready():
        state = rig.state()
        for action in state["unknown"]:
            rig.technician.call("action.reconcile", id=action, outcome="not_done", reason="seen")
        if state["started"] or not all(each["online"] for each in state["devices"].values()):
            return False
        polls = state["devices"]["fickle"]["polls"]
        now = wait_until(lambda: _polled_since(rig, polls), 60)
        return now["online"] and rig.technician.call("station.reset", reason="")["mode"] == "ready"

    wait_until(is_ready, 90)


def _polled_since(rig, polls):
    device = rig.state()["devices"]["fickle"]
    return device if device["polls"] > polls + 1 else None
