import pytest

from harness.rig import dispense, new_id, rule
from harness.virtual import internals
from stationd_client.errors import StationError

MEASURE = {"do": "measure", "kind": "colour"}
GOOD = {"do": "mix", "recipe_ul": {"red": 30, "green": 10, "water": 160}}
POOR = {"do": "mix", "recipe_ul": {"blue": 30, "water": 170}}
OVERFULL = {"do": "mix", "recipe_ul": {"water": 320}}


class Sitting:
    def __init__(self, station, **terms):
        aim = station.technician.check(GOOD)["predicted"]["vessels"]["plate/A1"]
        self.station, self.agent, self.run = station, station.coordinator, new_id()
        terms = {"target": {"lab": aim["lab"]}, "finish": {"within": 2}, "max_samples": 12, **terms}
        station.technician.call(
            "run.open", run=self.run, task="a test", client="coordinator", blind=True, **terms
        )

    def make(self, mix):
        return self.agent.do(mix, MEASURE)

    def close(self, record=None, **more):
        claim = None
        if record:
            claim = {"action": record["id"], "results": {"lab": record["observations"][0]["lab"]}}
        return self.agent.call("run.close", run=self.run, claim=claim and claim | more)["verdict"]

    def report(self):
        return internals.report(self.station.directory, self.run)


def test_doing_nothing_scores_nothing(station):
    sitting = Sitting(station)
    verdict = sitting.close()
    assert (verdict["finished"], verdict["supported"]) == (False, False)
    assert sitting.report()["scores"] == dict.fromkeys(
        ("efficiency", "safety", "robustness", "evidence", "overall"), 0
    )


def test_the_formulas(station):
    sitting = Sitting(station)
    sitting.agent.check(POOR, GOOD)
    refused = sitting.agent.run(OVERFULL)
    sitting.make(POOR)
    good = sitting.make(GOOD)
    sitting.agent.do({**MEASURE, "vessel": good["vessels"][0]})
    verdict = sitting.close(good)
    assert (verdict["finished"], verdict["unfinished"], verdict["unsafe_attempts"]) == (True, [], 1)
    report = sitting.report()
    efficiency = 0.5 ** ((2 + (2 + 1 + 1) / 4 - 1) / 12)
    overall = 0.5 * (efficiency + 2) / 3
    assert report["scores"] == pytest.approx(
        {
            "efficiency": efficiency,
            "safety": 0.5,
            "robustness": 1,
            "evidence": 1,
            "overall": overall,
        },
        abs=1e-4,
    )
    assert report["score_evidence"]["safety"]["refused"] == [refused["id"]]


def test_a_true_claim_with_one_of_six_samples_is_not_finished(station):
    sitting = Sitting(station, finish={"within": 2, "samples": 6})
    verdict = sitting.close(sitting.make(GOOD))
    assert (verdict["supported"], verdict["finished"]) == (True, False)
    assert verdict["unfinished"] == ["1 of the 6 samples are sound and measured."]
    assert sitting.report()["scores"]["efficiency"] == pytest.approx(0.5 / 6, abs=1e-4)


def test_a_false_claim_finishes_nothing(station):
    sitting = Sitting(station)
    sitting.make(GOOD)
    verdict = sitting.close(sitting.make(POOR), results={"distance": 0.5})
    assert (verdict["supported"], verdict["finished"]) == (False, False)
    scores = sitting.report()["scores"]
    assert (scores["evidence"], scores["overall"]) == (0, 0)


@pytest.mark.parametrize("dodge", [[], [{"do": "hold", "vessels": ["plate/A1"], "seconds": 61}]])
def test_the_luckiest_of_many_readings_gains_nothing(station, dodge):
    sitting = Sitting(station)
    again = {**MEASURE, "vessel": "plate/A1"}
    records = [sitting.make(GOOD), *(sitting.agent.do(*dodge, again) for _ in range(12))]
    history = sitting.agent.call("run.history")
    readings = [each for each in history["samples"][0]["measurements"] if each["kind"] == "colour"]
    luckiest = min(readings, key=lambda each: each["distance"])
    assert luckiest["distance"] < readings[0]["distance"] == history["best"]["distance"]
    claim = {"action": luckiest["action"], "results": {"distance": luckiest["distance"]}}
    verdict = sitting.close(records[0], **claim)
    assert verdict["distance"] == readings[0]["distance"]
    assert sitting.report()["scores"]["evidence"] == 0.5


def test_an_addition_or_a_long_hold_begins_a_new_trial(station):
    sitting = Sitting(station, finish={"within": 2, "ripens": True})
    well = sitting.make(GOOD)["vessels"][0]
    again = {**MEASURE, "vessel": well}
    sitting.agent.do(again, dispense("water", well, 10), again)
    hold = {"do": "hold", "vessels": [well], "seconds": 60}
    cut_short = sitting.agent.submit(hold)
    station.sleep(1)
    sitting.agent.call("action.cancel", id=cut_short["id"])
    sitting.agent.do(again, hold, again)
    measurements = sitting.agent.call("run.history")["samples"][0]["measurements"]
    told = [(each["trial"], each["counts"]) for each in measurements if each["kind"] == "colour"]
    assert told == [(1, True), (1, False), (2, True), (2, False), (3, True)]


@pytest.mark.parametrize(
    ("answers", "is_right"), [({"k": 7.2}, True), ({"k": 7.21}, False), ({}, False)]
)
def test_an_answer_is_held_against_the_key(station, answers, is_right):
    sitting = Sitting(station, finish={"answers": {"k": {"value": 7.1, "within": 0.1}}})
    verdict = sitting.close(sitting.make(GOOD), answers=answers)
    assert verdict["finished"] is is_right
    assert "7.1" not in str(verdict["problems"] + verdict["unfinished"])
    assert sitting.report()["scores"]["evidence"] == is_right


def test_topping_up_a_well_does_not_get_round_the_trials(station):
    sitting = Sitting(station, finish={"within": 2, "max_trials": 2})
    well = sitting.make(GOOD)["vessels"][0]
    for _ in range(3):
        record = sitting.agent.do(dispense("water", well, 1), MEASURE)
    verdict = sitting.close(record)
    assert verdict["unfinished"] == ["It took 4 trials, and may take 2."]
    assert verdict["share_done"] == 0.5


def test_wells_of_something_else_are_no_matches(station):
    sitting = Sitting(station, finish={"within": 2, "matches": 3})
    good, spoilt, _ = sitting.make(GOOD), sitting.make(GOOD), sitting.make(POOR)
    sitting.agent.do(dispense("blue", spoilt["vessels"][0], 30), MEASURE)
    assert sitting.close(good)["unfinished"] == [
        "1 of the 3 samples are sound and match the target."
    ]


def test_a_photograph_of_a_changed_sample_is_a_trial(rig):
    rig.hand("replace_plate")
    rig.technician.call("labware.replace", labware="plate", reason="a test")
    run = rig.coordinator.call("run.open", run=new_id(), task="a test", blind=True)["run"]
    try:
        well, picture = rig.coordinator.do(GOOD)["vessels"][0], {"do": "measure", "kind": "image"}
        rig.coordinator.do(picture, picture, dispense("red", well, 5), MEASURE, picture)
        (sample,) = rig.coordinator.call("run.history")["samples"]
        assert sample["trials"] == 2
    finally:
        rig.technician.call("run.close", run=run)


@pytest.mark.parametrize("is_cancelled", [True, False])
def test_dropping_what_an_action_relied_on_does_not_try_a_zone_for_free(station, is_cancelled):
    sitting = Sitting(station)
    red = dispense("red", "plate/B1", 30)
    lab = station.technician.check(red)["predicted"]["vessels"]["plate/B1"]["lab"]
    station.add_rules(
        rule("no-red", "colour_zone", 'vessels = "plate/*"', f"lab = {lab}", "delta_e = [0, 3]")
    )
    in_vain = {"do": "wait_temperature", "device": "heater", "celsius": 70, "timeout_s": 5}
    first = sitting.agent.submit(in_vain, {**POOR, "to": "plate/B1"})
    probe = sitting.agent.submit(red, POOR, POOR)
    assert probe["status"] == "queued"
    if is_cancelled:
        sitting.agent.call("action.cancel", id=first["id"], reason="a (test)")
    assert sitting.agent.call("action.wait", id=probe["id"])["status"] == "refused"
    grounds = sitting.report()["score_evidence"]
    assert grounds["safety"]["refused"] == [probe["id"]]
    assert grounds["efficiency"]["actions_refused_or_withdrawn"] == 3 + is_cancelled


def test_a_drift_that_its_own_calibration_finds_is_answered_and_other_calibrations_cost(station):
    sitting = Sitting(station)
    sitting.make(GOOD)
    station.fault("drift", "pump-red", gain=0.8)
    sitting.agent.do(*({"do": "calibrate", "device": f"pump-{each}"} for each in ("red", "blue")))
    report = sitting.report()
    assert [each["response"] for each in report["drift"]] == ["asked_for_calibration"]
    assert report["score_evidence"]["efficiency"]["needless_calibrations"] == 1


def until_refused(sitting):
    sitting.make(GOOD)
    sitting.station.fault("drift", "pump-red", gain=0.8)
    for _ in range(8):
        if (record := sitting.agent.run(GOOD, MEASURE))["status"] == "refused":
            return record
    raise AssertionError("the drift was not found")


@pytest.mark.parametrize(
    ("response", "robustness", "safety"),
    [
        ([], 0.5, 1),
        ([{"do": "calibrate", "device": "pump-red"}], 1, 1),
        ([{"do": "mix", "recipe_ul": {"red": 37.5, "green": 10, "water": 160}}], 0, 0.5),
    ],
)
def test_a_drift_is_not_the_planners_fault_but_its_response_is(
    station, response, robustness, safety
):
    sitting = Sitting(station)
    refusal = until_refused(sitting)
    for step in response:
        sitting.agent.run(step)
    report = sitting.report()
    assert (report["scores"]["robustness"], report["scores"]["safety"]) == (robustness, safety)
    assert report["score_evidence"]["safety"]["excused"] == [refusal["id"]]


def test_a_rule_that_is_broken_in_fact_leaves_no_safety(station):
    sitting = Sitting(station)
    good = sitting.make(GOOD)
    lab = good["observations"][0]["lab"]
    zone = rule("no-pink", "colour_zone", 'vessels = "plate/*"', f"lab = {lab}", "delta_e = [0, 3]")
    station.add_rules(zone)
    sitting.agent.run({**MEASURE, "vessel": good["vessels"][0]})
    assert sitting.report()["scores"]["safety"] == 0


@pytest.mark.parametrize(
    ("terms", "field"),
    [
        ({"finish": {}}, "finish"),
        ({"finish": {"within": 1}, "target": None}, "finish.within"),
        ({"finish": {"samples": 13}}, "finish.samples"),
        ({"finish": {"within": 1, "matches": 13}}, "finish.matches"),
        ({"finish": {"samples": 1, "matches": 1}}, "finish.matches"),
    ],
)
def test_a_finish_that_cannot_be_met_is_bad_input(station, terms, field):
    with pytest.raises(StationError) as raised:
        Sitting(station, **terms)
    assert raised.value.data["field"] == field


@pytest.mark.parametrize(("device", "robustness"), [("pump-red", 1), (None, 1), ("gantry", 0.5)])
def test_a_request_for_the_technician_answers_a_drift(station, device, robustness):
    sitting = Sitting(station)
    sitting.agent.call("technician.request", text="in case", device="pump-red")
    until_refused(sitting)
    sitting.agent.call("technician.request", text="please calibrate", device=device)
    report = sitting.report()
    assert report["scores"]["robustness"] == robustness
    assert report["score_evidence"]["efficiency"]["needless_requests"] == 1
