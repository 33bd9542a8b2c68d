"""Collects the tests once, and tries each mutant in a fork, on the tests that reach it."""

import ast
import gc
import multiprocessing
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

from benchmarks.mutation.mutants import Mutant, functions_in, put_in_place, redefine
from benchmarks.mutation.wording import Deafened, reads_words

TESTS = "tests/interlocks"
_ONLY_WORDING = f"{TESTS}/test_wording.py"
_SPARE_CPU_S, _SLOWER = 5, 10
_FAILURES = (Exception, pytest.fail.Exception)
_FORK = multiprocessing.get_context("fork")


class Trial:
    """A pytest plugin. `work` is called once every test has passed on the code as it is."""

    def __init__(self, paths: list[Path], work: Callable[["Trial"], None]) -> None:
        self._modules = {str(p.resolve()): ".".join(p.with_suffix("").parts) for p in paths}
        self._work, self._tests = work, list[pytest.Function]()
        self._cpu_s: list[float] = []
        self._reaching = defaultdict[tuple[str, str | int], set[int]](set)
        """The tests that reach each function, and each line, of a module."""
        self._last_killer, self._controlled = -1, set[tuple[str, str]]()

    def run(self, tests: list[str]) -> bool:
        options = ["--noconftest", "--disable-plugin-autoload", "--assert=plain", "-qq"]
        options += ["-pno:cacheprovider", "-Wignore::pytest.PytestConfigWarning", "-s"]
        return not pytest.main([*options, f"--ignore={_ONLY_WORDING}", *tests], plugins=[self])

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("the tests cannot be collected")
        items = [item for item in session.items if isinstance(item, pytest.Function)]
        modules = {item.module for item in items}
        left_out = {(module, name) for module in modules for name in _deafen(module)}
        self._tests = [each for each in items if (each.module, each.originalname) not in left_out]
        for test in self._tests:
            began_s = time.process_time()
            sys.settrace(self._note_call)
            try:
                _run(test)
            except _FAILURES as error:
                raise session.Interrupted(f"{test.nodeid} fails with no mutant") from error
            finally:
                sys.settrace(None)
            self._cpu_s.append(time.process_time() - began_s)
        gc.freeze()  # or each fork would copy all of memory
        self._work(self)
        return True

    def verdict(self, mutant: Mutant) -> str:
        """A kill counts only if the same tests pass on the original, put in place the same way."""
        if (function := (mutant.module, mutant.function)) not in self._controlled:
            if self._verdict(replace(mutant, code=mutant.original)) != "survived":
                raise RuntimeError(f"{self._tests[self._last_killer].nodeid} fails with no mutant")
            self._controlled.add(function)
        return self._verdict(mutant)

    def _verdict(self, mutant: Mutant) -> str:
        on_its_line = self._reaching[mutant.module, mutant.line]
        order = sorted(
            self._reaching[mutant.module, mutant.function],
            key=lambda n: (n not in on_its_line, n != self._last_killer, self._cpu_s[n]),
        )
        killer = _FORK.RawValue("i", -1)
        child = _FORK.Process(target=self._try, args=(mutant, order, killer))
        child.start()
        child.join()
        if child.exitcode == -signal.SIGPROF:
            return "timed out"
        if child.exitcode:
            raise RuntimeError(f"could not try {mutant.description}")
        if killer.value < 0:
            return "survived"
        self._last_killer = killer.value
        return "killed"

    def _try(self, mutant: Mutant, order: list[int], killer: Any) -> None:
        put_in_place(mutant)
        usual_s = sum(self._cpu_s[n] for n in order)
        signal.setitimer(signal.ITIMER_PROF, _SPARE_CPU_S + _SLOWER * usual_s)
        for index in order:
            try:
                _run(self._tests[index])
            except _FAILURES:
                killer.value = index
                return

    def _note_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if (module := self._modules.get(frame.f_code.co_filename)) is None:
            return None
        where = frame.f_code.co_qualname if event == "call" else frame.f_lineno
        self._reaching[module, where].add(len(self._cpu_s))
        return self._note_call


def _run(test: pytest.Function) -> None:
    test._initrequest()  # or a second run would reuse its fixtures, and never tear them down
    test.ihook.pytest_runtest_setup(item=test)
    test.runtest()
    test.ihook.pytest_runtest_teardown(item=test, nextitem=None)


def _deafen(module: Any) -> list[str]:
    """Returns the functions that read words outside an assertion too."""
    still_reading = []
    for name, definition in functions_in(ast.parse(Path(module.__file__).read_text("utf-8"))):
        if name.startswith("test_"):
            redefine(module, Deafened().visit(definition))
            if reads_words(definition):
                still_reading.append(name)
    return still_reading
