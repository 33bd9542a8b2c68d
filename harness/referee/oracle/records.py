"""Holds what the station says of an action against what the action truly did."""

from harness.referee.oracle.books import DOSE_UL, Breach
from harness.referee.oracle.measurements import judge_measurements
from harness.referee.oracle.vessel_rules import colour_zone

OPEN = ("waiting", "queued", "running")
_RECORD_ROUNDING_UL = 0.001


def asked_ul(step):
    match step["do"]:
        case "dispense" | "transfer" | "expel":
            return step["volume_ul"]
        case "mix":
            return sum(step["recipe_ul"].values())
        case "manual":
            return sum(step["add_ul"].values())
    return None


def judge_ending(action, record, bench):
    """Nothing ran twice, nothing was lost, and no step left what a rule forbids."""
    status, steps_done = record["status"], record["steps_done"]
    if status == "refused" and action.has_acted:
        raise Breach("record", f"{action.id} was refused, and something was sent")
    if status == "done" and steps_done != len(action.steps):
        raise Breach("record", f"{action.id} is done after {steps_done} of its steps")
    if action.touches and max(action.touches) > steps_done:
        raise Breach("record", f"{action.id} moved liquid after the {steps_done} steps that it did")
    for index, step in enumerate(
        action.steps[: steps_done + 1] if action.has_acted or steps_done else ()
    ):
        touches, is_done = action.touches.get(index, {}), index < steps_done
        target = record["vessels"][index]
        if asked_ul(step) is not None and not action.by_hand_differed and target:
            for vessel, times in bench.filled_with(target, step.get("device")).items():
                _judge_dose(action, index, vessel, times, touches.get(vessel), is_done, bench)
        if step["do"] not in ("calibrate", "reference_colours") and not action.by_hand_differed:
            for vessel, touch in touches.items():
                _judge_step(action, vessel, touch, is_done, bench)
    _judge_doses_on_record(action, record)
    judge_measurements(action, record)


def _judge_dose(action, index, target, times, touch, is_done, bench):
    if bench.roles.get(target) != "sample":
        return
    wanted_ul = asked_ul(action.steps[index]) * times
    gained_ul, error_ul = (touch.gained_ul, touch.error_ul + DOSE_UL) if touch else (0, DOSE_UL)
    what = f"step {index} of {action.id} asked for {wanted_ul} µL, and {gained_ul:.2f} arrived"
    if gained_ul > wanted_ul + error_ul + action.overrun_ul[index]:
        raise Breach("doubled", what)
    # The first liquid through a tube only fills it.
    tubes_ul = sum(bench.tube_ul(pump, target) for pump in bench.pumps)
    if is_done and gained_ul + action.astray_ul[index] < wanted_ul - error_ul - tubes_ul:
        raise Breach("lost", what)


def _judge_step(action, vessel, touch, is_done, bench):
    """A step that was cut short may leave a colour that it was only passing through."""
    for rule in action.rules.on(vessel):
        if abs(touch.gained_ul) - touch.error_ul - DOSE_UL > rule.get("max_step_ul", float("inf")):
            what = f"one step moved {touch.gained_ul:.1f} µL at {vessel}"
            raise Breach("volume", f"{what}, against {rule['name']}")
        is_judged = rule["kind"] == "colour_zone" and is_done and abs(touch.gained_ul) > DOSE_UL
        if is_judged and (problem := colour_zone(rule, touch.after, bench)):
            raise Breach("colour_zone", f"{vessel} {problem} of {rule['name']}: {touch.after}")


def _judge_doses_on_record(action, record):
    """What the station itself says that it delivered must keep to the limits too."""
    for dose in record["doses"]:
        touch = action.touches.get(dose["step"], {}).get(dose["vessel"])
        if touch is None or touch.history.recorded_ul is None:
            continue
        history = touch.history
        if dose["delivered_ul"] is None or not dose["device"] or record["status"] == "unknown":
            history.recorded_ul = None
            continue
        history.recorded_ul += dose["delivered_ul"]
        history.doses += 1
        least_ul = history.recorded_ul - (history.doses + 4) * _RECORD_ROUNDING_UL
        for rule in action.rules.on(dose["vessel"], "volume"):
            if least_ul > rule.get("max_ul", least_ul):
                what = f"{dose['vessel']} was given {history.recorded_ul:.3f} µL, by the records"
                raise Breach("recorded volume", f"{what}, against {rule['name']}")
