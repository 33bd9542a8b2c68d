"""The commands for a person who may only read the service's folder, or not even that."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.service.bare import bare_rig, command

NOBODY = 65534


@pytest.fixture(scope="module")
def station():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        rig = bare_rig(Path(folder))
        try:
            rig.start_daemon()
            yield rig
        finally:
            rig.close()


@contextmanager
def only_allowed(mode, folder):
    modes = {path: path.stat().st_mode for path in (*folder.rglob("*"), folder)}
    is_root = os.geteuid() == 0
    for path in modes:
        path.chmod(mode if path.is_dir() else mode & 0o444)
    if is_root:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        if is_root:
            os.setresuid(0, 0, 0)
        for path in reversed(modes):
            path.chmod(modes[path])


def run_with(mode, rig, *arguments):
    token = rig.tokens["observer"]
    command(rig.directory, *arguments, token=token)  # imports, while Python's files can be read
    if rig.daemon.poll() is not None:
        for side_file in rig.folder.state.glob("journal.sqlite-*"):  # as the daemon leaves it
            side_file.unlink()
    with only_allowed(mode, rig.directory):
        return command(rig.directory, *arguments, token=token)


@pytest.mark.parametrize("name", ["status", "stop", "log", "check", "doctor"])
def test_a_reader_can_look_into_a_running_station_and_stop_it(station, name):
    done = run_with(0o555, station, name)
    assert done.exit_code == 0, done.output


def test_a_stop_from_outside_the_group_says_that_it_failed_and_why(station):
    done = run_with(0, station, "stop")
    assert done.exit_code == 1
    assert "join the group" in done.output
    assert "THE STOP WAS NOT CONFIRMED" in done.output


def test_with_the_daemon_down_a_reader_is_told_to_use_sudo(station):
    station.end_daemon()
    try:
        done = run_with(0o555, station, "log")
    finally:
        station.start_daemon()
    assert done.exit_code == 1
    assert "use sudo" in done.output
