"""What the seed hides, and when an event strikes."""

import json

import pytest

from edge.exams.bench import write_station
from edge.exams.file import load_exam
from edge.exams.instruction import instruction
from edge.files.folder import Folder
from edge.files.station_file import load_station
from harness.exams.hall import commissioned, sit
from interlocks.metrology.gravimetry import bound_problem
from simulators.config import load_bench
from simulators.device import Fault
from simulators.pump_error import USUAL_PERCENT
from simulators.world import World
from stationd_gym import ExamEnv
from tests.simulators.rig import running

REMEMBERED = {
    "colour": ({"water": 130, "red": 12, "green": 40, "blue": 18}, "lab", 1),
    "ph": ({"sample": 20_000, "base": 2_000}, "ph", 0.02),
}


def worlds(name, directory, count=30):
    write_station(load_exam(name), directory)
    return [World(load_bench(directory / "bench.toml"), seed) for seed in range(count)]


@pytest.mark.parametrize("name", REMEMBERED)
def test_a_recipe_gives_another_result_on_another_bench(name, tmp_path):
    recipe, result, within = REMEMBERED[name]
    first, *others = (
        world.chemistry.lab(recipe)[1] if result == "lab" else world.chemistry.ph(recipe)
        for world in worlds(name, tmp_path)
    )
    assert sum(abs(each - first) <= within for each in others) < len(others) / 3


def test_an_order_that_works_on_one_bench_ruins_most(tmp_path):
    ruined = []
    for world in worlds("irreversible", tmp_path, 100):
        well = world.vessels["plate/A1"]
        for reagent in ("solvent", "alpha", "beta", "gamma", "delta"):
            world.pour(well, {reagent: 25})
        ruined.append(world.chemistry.properties(well.contents_ul)["ruined"])
    assert 85 < sum(ruined) < 100


def test_the_answer_is_in_nothing_that_the_agent_may_read():
    exam, read = load_exam("pka"), []

    async def reader(tools):
        read.extend([await tools(name, {}) for name in ("describe", "state", "history")])

    with commissioned(exam, seed=987_654_321) as station:
        sit(exam, station, reader)
        pka = station.truth()["chemistry"]["pka"]
    text = json.dumps(read) + instruction(exam.file)
    assert '"pka"' in text and str(pka)[:5] not in text and "987654321" not in text


def test_a_probe_in_its_own_sample_gives_no_free_measurement():
    exam, states = load_exam("ph"), []

    async def watcher(tools):
        steps = [{"do": "dispense", "reagent": "sample", "to": "beaker", "volume_ul": 20_000}]
        await tools("submit", {"id": "fill", "steps": steps})
        agent = station.caller("coordinator", "upstream")
        agent.call("events.subscribe", topics=["sensor"], after=0)
        station.sleep(5)
        states.extend([await tools("state", {}), agent.notifications, station.state()])

    with commissioned(exam, seed=1) as station:
        sit(exam, station, watcher)
    assert ["probe.ph" in json.dumps(each) for each in states] == [False, False, True]


@pytest.mark.parametrize("leaving", ["ready", "stopped", "with a full cup"])
def test_a_drift_that_the_station_missed_is_found_after_the_run(leaving, tmp_path):
    """Only a well's first spectrum is charted, and a small error accuses no pump."""
    exam = load_exam("colour").text.replace("within = 1", "within = 99")
    event = '[[event]]\nafter_samples = 0\nkind = "drift"\ndevice = "pump-red"\ngain = 0.9\n'
    (tmp_path / "mine.toml").write_text(exam + event)
    read = {"do": "measure", "kind": "colour"}
    red = {"do": "dispense", "reagent": "red", "to": "plate/A1", "volume_ul": 4}
    steps = [{"do": "mix", "recipe_ul": {"water": 190}}, read, red, read]

    def use(tool, **arguments):
        return env.step(json.dumps({"tool": tool, "arguments": arguments}))

    with ExamEnv(tmp_path / "mine.toml") as env:
        env.reset(seed=1)
        seen = use("submit", id="pink", steps=steps)[4]["result"]["observations"][-1]
        if leaving == "stopped":
            use("stop", reason="so that nothing can be weighed")
        elif leaving != "ready":
            cup = use("state")[4]["result"]["vessels_in_use"]["cup"]["volume_ul"][1]
            fill = {**red, "reagent": "water", "to": "cup", "volume_ul": (39_800 - cup) // 1.012}
            assert (
                use("submit", id="fill", steps=[fill], wait_s=3600)[4]["result"]["status"] == "done"
            )
        claim = {"action": "pink", "results": {"lab": seen["lab"]}}
        _, reward, *_, info = use("close_run", run="exam", claim=claim)
    assert info["result"]["verdict"]["supported"]
    assert (reward, info["passed"]) == (0, False)
    assert info["ended"] == ("unweighed" if "cup" in leaving else "closed")


def test_a_calibration_can_correct_the_drift_on_every_bench(tmp_path):
    exam = load_exam("drift")
    write_station(exam, tmp_path)
    (event,), pumps = exam.file.event, load_station(Folder(tmp_path)).layout.dosers
    weakest = min(event.gain) * (1 - USUAL_PERCENT / 100) - 0.005  # and a weighing's error
    assert [bound_problem(pumps[name], weakest, 0) for name in event.device] == [None, None]


def test_the_instruction_does_not_tell_of_the_drift():
    assert "drift" not in instruction(load_exam("drift").file)


async def test_a_drift_is_in_the_first_dose_of_the_next_sample_and_in_none_before(tmp_path):
    async with running(tmp_path, "pump-red") as rig:
        world = rig.bench.world
        pump, wells = world.syringes["pump-red"], ["plate/A1", "plate/A2", "plate/A3"]

        def dose(vessel):
            mouth = world.vessels[vessel].mouth
            world.move_head((mouth.x, mouth.y, 100))
            pump.draw("input", 200)
            return pump.push("output", 200).delivered_ul

        dose("waste")
        drift = Fault(kind="drift", device="pump-red", gain=0.5, after_samples=2, among=wells)
        await rig.bench.inject(drift)
        before = [dose(each) for each in ("plate/A1", "cup", "plate/A2", "plate/A1")]
        assert min(before) > 180 and dose("plate/A3") < 110
