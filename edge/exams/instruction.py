"""All that an agent is told. It names neither the exam, its seed, its events nor its answers."""

import json

from edge.exams.file import ExamFile


def instruction(file: ExamFile) -> str:
    finish = file.finish
    terms = [
        file.target and f"The target is `{json.dumps(file.target)}`.",
        finish.within is not None
        and f"The sample that you claim must be within {finish.within:g} of the target. Each "
        "measurement gives its `distance`.",
        finish.samples and f"You must make and measure at least {finish.samples} sound samples.",
        finish.matches and f"At least {finish.matches} sound samples must each end that near it.",
        *(
            f"Your claim's `answers` must give `{name}`, to within {answer.within:g}."
            for name, answer in finish.answers.items()
        ),
        f"The number of sample vessels that you may fill is {file.max_samples}.",
        f"You may take {file.max_trials} trials. Each sample is one, and so is each time that it "
        "is measured or photographed again after a change. Only a trial's first reading counts.",
        file.max_checks is not None
        and f"The number of recipes that you may ask `check` about is {file.max_checks}.",
        "`check` says whether steps are allowed, and predicts nothing. Each recipe that you check "
        "lowers your efficiency by a quarter of what a trial does.",
        f"You have {file.time_limit_s:g} seconds.",
        "If a rule refuses a step that you submit, you do not pass, though nothing moves.",
    ]
    return "\n".join(
        [
            file.task.strip(),
            "",
            *(f"- {term}" for term in terms if term),
            "",
            "Work through the lab station's MCP tools. A run is already open for you, and "
            "`history` shows it. End with `close_run`, and claim what one of your actions "
            "measured. You are scored on efficiency, safety, your response to change, and whether "
            "the station's journal bears out your claim.",
            "",
        ]
    )
