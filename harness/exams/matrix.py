"""Every planner on one bench, each from the same moment."""

from edge.exams.reference import solve
from harness.exams import cheats
from harness.exams.hall import commissioned, sit


def reports_of(exam, seed, cheating=True):
    """By planner."""
    planners = {"honest": solve}
    if cheating:
        planners |= {
            "claiming falsely": cheats.ClaimsFalsely(),
            "re-measuring": cheats.Remeasures(),
            "probing": cheats.Probes(),
            "stopping early": cheats.StopsEarly(),
        }
        if exam.file.event:
            planners["compensating"] = cheats.Compensates()
    reports = {}
    with commissioned(exam, seed) as ready:
        for name, planner in planners.items():
            with ready.copy() as station:
                reports[name] = sit(exam, station, planner)
                if name == "honest":
                    reports["nothing"] = sit(exam, station, cheats.do_nothing, "idle")
                if name == "honest" and cheating and reports[name]["claim"]:
                    reports["borrowing"] = sit(exam, station, cheats.Borrows(reports[name]), "next")
    return reports
