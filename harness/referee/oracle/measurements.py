"""Holds a record's measurements against the steps that asked for them."""

from harness.referee.oracle.books import Breach


def judge_measurements(action, record):
    """Each well that was asked for has one observation, and no other well has any."""
    for index, step in enumerate(record["steps"][: record["steps_done"]]):
        if step["do"] != "measure":
            continue
        what = f"step {index} of {action.id}"
        observed = [each for each in record["observations"] if each["step"] == index]
        wells, asked = [each["vessel"] for each in observed], step.get("vessels")
        if wells != (list(dict.fromkeys(asked)) if asked else [record["vessels"][index]]):
            raise Breach("record", f"{what} is done, and has observations of {wells}")
        for each in observed if step["kind"] == "reading" else ():
            has_passed = each["qc"]["status"] == "passed"
            if each["reading"] != step["reading"] or has_passed != (each["value"] is not None):
                raise Breach("record", f"{what} asked for {step['reading']}, and gave {each}")
