import json
import warnings

import gymnasium
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env

from edge.exams.file import shipped_exams
from edge.exams.reference import solve
from stationd_gym import ExamEnv
from stationd_gym.sitting import finished

PINK = [{"do": "mix", "recipe_ul": {"red": 40, "water": 160}}, {"do": "measure", "kind": "colour"}]


def call(tool, **arguments):
    return json.dumps({"tool": tool, "arguments": arguments})


@pytest.fixture(scope="module")
def env():
    with gymnasium.make("stationd/Exam-v0", exam="colour", max_calls=4) as made:
        yield made.unwrapped


def test_gymnasiums_own_checker_passes_without_a_warning(env):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env)


@pytest.mark.parametrize("exam", shipped_exams())
def test_the_reference_planner_passes_each_exam(exam):
    steps = []
    with ExamEnv(exam) as env:
        task, _ = env.reset(seed=1)

        async def tools(name, arguments):
            steps.append(env.step(call(name, **arguments)))
            return steps[-1][4]["result"]

        finished(solve(tools))
    *earlier, (_, reward, terminated, truncated, info) = steps
    assert "close_run" in task
    assert {step[1:4] for step in earlier} == {(0, False, False)}
    assert (terminated, truncated, info["passed"]) == (True, False, True)
    assert 0.75 < reward == info["scores"]["overall"]
    assert "predicted" not in "".join(step[0] for step in steps)


def test_a_seed_repeats_its_bench_and_another_differs(env):
    def first_well(seed):
        env.reset(seed=seed)
        return env.step(call("submit", id="first", steps=PINK))[0]

    once, again, other, anew = map(first_well, (5, 5, 6, 5))
    assert '"lab"' in once
    assert once == again == anew != other


def test_bad_actions_are_told_why_and_an_idle_episode_is_cut_off_with_nothing(env):
    env.reset(seed=5)
    assert "submit" in [tool["name"] for tool in env.tools()]
    told = [env.step(each) for each in ("mix it", call("fly"), call("picture"), "[" * 70_000)]
    assert all(step[4]["is_error"] for step in told)
    assert "An action is JSON" in told[0][0]
    assert "blind" in told[2][0]
    assert told[-1][1:4] == (0, False, True)
    with pytest.raises(ResetNeeded):
        env.step(call("describe"))


def test_a_request_is_answered_by_the_stand_in_technician(env):
    env.reset(seed=5)
    env.step(call("ask_technician", text="Please calibrate it.", device="pump-red"))
    assert "Please" not in env.step(call("state"))[0]


def test_an_unknown_exam_is_named():
    with pytest.raises(ValueError, match="colour"):
        ExamEnv("color")
