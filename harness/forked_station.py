"""The shipped test station, with forks for its commands. Tests of the fixture start them afresh."""

from harness import forks
from stationd_client.testing import SimulatedStation


class ForkedStation(SimulatedStation):
    def _run(self, *arguments, token=""):
        done = forks.run("edge", arguments, self._environment(token))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _spawn(self, held, name, command, token=""):
        program, *arguments = command
        module = "edge" if program == self._command else arguments.pop(0)
        (log := self.directory / f"{name}.log").touch()
        process = held.enter_context(forks.Fork(module, arguments, self._environment(token), log))
        held.callback(process.kill)
        return process
