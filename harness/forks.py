"""Our own programs as real processes, forked from one that has already imported everything.

Imports are most of what a short life costs. Benchmarks, and tests of start-up, start afresh.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import threading
from multiprocessing import connection
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["harness.preloaded"])
# An exit status can be read only once, and to start one process reads those of all the others.
_READING = threading.Lock()


class Fork:
    """`python -m MODULE ARGUMENTS`, with as much of `subprocess.Popen` as the tests use.

    The module may be a script's path. The streams are files.
    """

    def __init__(self, module, arguments, environment, out, err=None, given=os.devnull, cwd=None):
        self.args = list(map(str, (module, *arguments)))
        streams = given, out, err or out
        self._process = _CONTEXT.Process(
            target=_become, args=(self.args, dict(environment), streams, cwd), daemon=True
        )
        with _READING:
            self._process.start()
        self.pid = self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()

    def poll(self):
        with _READING:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        connection.wait([self._process.sentinel], timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(module, arguments, environment, input="", cwd=None, timeout=None, check=False):
    """As `subprocess.run` with its output captured as text."""
    with tempfile.TemporaryDirectory() as folder:
        given, out, err = (Path(folder, name) for name in ("in", "out", "err"))
        given.write_text(input)
        process = Fork(module, arguments, environment, out, err, given, cwd)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        ended = subprocess.CompletedProcess(process.args, status, out.read_text(), err.read_text())
    if check:
        ended.check_returncode()
    return ended


def _become(command, environment, streams, cwd):
    for number, (path, mode) in enumerate(zip(streams, "raa", strict=True)):
        with Path(path).open(mode) as file:
            os.dup2(file.fileno(), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    os.chdir(cwd or ".")
    sys.argv = command
    os.execv = _in_place
    if command[0].endswith(".py"):
        sys.path.insert(0, str(Path(command[0]).absolute().parent))
        runpy.run_path(command[0], run_name="__main__")
    else:
        runpy.run_module(command[0], run_name="__main__")


def _in_place(_, command):
    """`stationd sim` becomes another module, which is imported already."""
    sys.argv = command[command.index("-m") + 1 :]
    runpy.run_module(sys.argv[0], run_name="__main__")
    sys.exit()
