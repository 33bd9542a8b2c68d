"""An exam as a Gymnasium environment."""

import gc
import logging
import string
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium
import structlog
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Text
from mcp.types import TextContent
from pydantic import Field

from edge.exams.bench import is_simulated
from edge.exams.file import MAX_SEED, load_exam
from edge.exams.instruction import instruction
from edge.exams.results import result_of
from edge.files.toml_file import FileError
from protocol.model import InputError, Model
from stationd_gym.sitting import Sitting, commissioned
from stationd_gym.virtual.station import VirtualStation

MAX_ACTION_CHARACTERS = 65_536
_MAX_OBSERVATION_CHARACTERS = 2**26
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_FORM = 'An action is JSON such as {"tool": "describe", "arguments": {}}'


class ToolCall(Model):
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class _AnyText(Text):
    """Gymnasium's own lists each character that it allows, and a station's names may have any."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        return super().sample(mask or (int(self.np_random.integers(80)), None))


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """As the daemon does, but only while the station works: the process is the trainer's."""
    usual = gc.get_threshold()
    gc.set_threshold(usual[0] and max(usual[0], _OBJECTS_BETWEEN_COLLECTIONS))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class ExamEnv(gymnasium.Env[str, str]):
    """`exam` is a shipped exam's name, or a path. Raises ValueError if it cannot be sat here.

    An action is a call of one of the exam's MCP tools, and an observation is that tool's text. The
    reward is 0 until the episode ends, and is then the `overall` score.
    """

    def __init__(self, exam: str | Path = "colour", max_calls: int = 200) -> None:
        try:
            self._exam = load_exam(exam)
        except (FileError, InputError) as error:
            raise ValueError(str(error)) from None
        if not is_simulated(self._exam.station):
            raise ValueError(f"{self._exam.station} is not a simulated station")
        self.action_space = _AnyText(MAX_ACTION_CHARACTERS)
        self.observation_space = _AnyText(_MAX_OBSERVATION_CHARACTERS)
        self._max_calls, self._calls = max_calls, 0
        self._untouched: VirtualStation | None = None
        self._station: VirtualStation | None = None
        self._sitting: Sitting | None = None
        if not structlog.is_configured():  # or it would print every episode's start and stop
            structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))

    @_collecting_seldom()
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """The seed chooses the bench, unless the exam has one. The same again is quicker, as that
        bench has been commissioned already."""
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(MAX_SEED))
        seed = next(each for each in (self._exam.file.seed, seed, drawn) if each is not None)
        self._end_episode()
        if self._untouched is None or self._untouched.seed != seed:
            self.close()
            self._untouched = commissioned(self._exam, seed)
        self._station = self._untouched.copy()
        assert self._station.daemon
        self._station.daemon.keep_no_mark()
        self._sitting, self._calls = Sitting(self._exam, self._station), 0
        return instruction(self._exam.file), {}

    def tools(self) -> list[dict[str, Any]]:
        """The `name`, `description` and `input_schema` of each, as MCP lists them."""
        keys = {"name", "description", "input_schema"}
        return [tool.model_dump(include=keys) for tool in self._under_way().listing()]

    @_collecting_seldom()
    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        sitting = self._under_way()
        self._calls += 1
        observation, info = self._answer(action, sitting)
        is_closed = sitting.is_closed
        if not (is_closed or sitting.is_out_of_time or self._calls >= self._max_calls):
            return observation, 0.0, False, False, info
        assert self._station
        report, seed = sitting.report(), self._station.seed
        self._end_episode()
        ended = "unweighed" if not sitting.is_weighed else "closed" if is_closed else "time_limit"
        info |= {**result_of(self._exam.name, seed, ended, report), "report": report}
        return observation, info["scores"]["overall"], is_closed, not is_closed, info

    def close(self) -> None:
        self._end_episode()
        if self._untouched:
            self._untouched.close()
            self._untouched = None

    def _answer(self, action: str, sitting: Sitting) -> tuple[str, dict[str, Any]]:
        try:
            if len(action) > MAX_ACTION_CHARACTERS:
                raise ValueError
            call = ToolCall.model_validate_json(action)
        except ValueError:
            problem = f"Nothing was done. {_FORM}, of at most {MAX_ACTION_CHARACTERS} characters."
            return problem, {"is_error": True, "result": None}
        result = sitting.use(call.tool, call.arguments)
        text = "\n".join(each.text for each in result.content if isinstance(each, TextContent))
        return text, {"is_error": result.is_error, "result": result.structured_content}

    def _under_way(self) -> Sitting:
        if self._sitting is None:
            raise ResetNeeded("No episode is under way: call reset.")
        return self._sitting

    def _end_episode(self) -> None:
        if self._station:
            self._station.close()
        self._station = self._sitting = None
