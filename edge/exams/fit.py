"""Finds that an exam does not fit its station, before a bench is started or an image built."""

from edge.api.methods.runs import OpenParams
from edge.exams.file import Exam
from edge.files.validation import validate
from edge.planning.run_rules import rules_of_run
from protocol.layout import Layout
from protocol.names import require


def require_fit(exam: Exam, layout: Layout) -> None:
    """Raises FileError or InputError."""
    file = exam.file
    terms = exam.terms({each.truth: 0 for each in file.finish.answers.values() if each.truth})
    validate(OpenParams, {**terms, "run": "exam"})
    if terms["rules"]:
        rules_of_run(terms["rules"], layout)
    for index, event in enumerate(file.event):
        for device in event.device if isinstance(event.device, list) else [event.device]:
            if device:
                require(device, layout.devices, "device", "event", index, "device")
