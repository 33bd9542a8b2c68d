"""`stationd install` and `uninstall`, only ever on a temporary root."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from edge.files.folder import sole_use
from edge.service.install import Installation, out_of_reach
from tests.service.bare import command

UNIT = "etc/systemd/system/stationd@.service"
UDEV_RULES = "etc/udev/rules.d/70-stationd.rules"


def service(root, directory, *arguments, status=0):
    done = command(directory, *arguments, "--root", root)
    assert done.exit_code == status, done.output
    return done.output


def tree(folder):
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if not path.is_dir()
    }


def enabled(root):
    return sorted(path.name for path in root.glob("etc/systemd/system/multi-user.target.wants/*"))


def users(root):
    lines = (root / "etc/passwd").read_text().splitlines()
    return {name: int(uid) for name, _, uid, *_ in (line.split(":") for line in lines)}


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def test_a_dry_run_changes_nothing_and_lists_what_an_install_then_does(root, idle):
    before = tree(idle.directory)
    planned = service(root, idle.directory, "install", "--dry-run")
    assert (list(root.iterdir()), tree(idle.directory)) == ([], before)

    plan = [line.removeprefix("would ") for line in planned.splitlines() if line[:6] == "would "]
    assert len(plan) == 7
    assert "\n".join(plan) in service(root, idle.directory, "install")


def test_the_installed_copy_has_its_own_user_and_the_same_tokens_and_journal(root, bare):
    bare.end_daemon()
    try:
        service(root, bare.directory, "install")
        copy = root / "var/lib/stationd/bare"
        for question in (["journal", "verify"], ["token", "list"], ["check"]):
            asked = command(copy, *question)
            assert (asked.exit_code, asked.output) == (0, command(bare.directory, *question).output)
    finally:
        bare.start_daemon()

    assert enabled(root) == ["stationd@bare.service"]
    assert f'ExecStart="{sys.executable}" -I' in (root / UNIT).read_text()
    assert "ID_MM_DEVICE_IGNORE" in (root / UDEV_RULES).read_text()
    assert copy.stat().st_mode & 0o777 == 0o750
    assert (copy / "state/tokens.json").stat().st_mode & 0o777 == 0o600
    owner = users(root)["stationd-bare"] if os.geteuid() == 0 else os.geteuid()
    command(copy, "token", "add", "later", "--role", "observer")
    assert {path.stat().st_uid for path in (copy, *copy.rglob("*"))} == {owner}


def test_a_second_run_mends_the_unit_and_leaves_the_station_alone(root, idle):
    service(root, idle.directory, "install")
    (root / "var/lib/stationd/bare/rules.toml").write_text("# the safety officer's edit")
    installed = tree(root)
    assert "left as it is" in service(root, idle.directory, "install")
    assert tree(root) == installed

    (root / UNIT).write_text("[Service]\nExecStart=/an/older/python\n")
    service(root, idle.directory, "install")
    assert tree(root) == installed


def test_stations_share_the_unit_until_the_last_goes_and_uninstall_keeps_the_data(root, idle):
    for name in ("left", "right"):
        service(root, idle.directory, "install", name)
    assert enabled(root) == ["stationd@left.service", "stationd@right.service"]
    assert users(root)["stationd-left"] != users(root)["stationd-right"]
    installed, data = tree(root), tree(root / "var/lib/stationd")

    assert "would remove" in service(root, idle.directory, "uninstall", "left", "--dry-run")
    assert "'left'" in service(root, idle.directory, "uninstall", "lefd", status=2)
    assert tree(root) == installed

    service(root, root / "var/lib/stationd/left", "uninstall")  # the folder says which
    assert enabled(root) == ["stationd@right.service"]
    assert {UNIT, UDEV_RULES} <= set(tree(root))
    assert "not installed" in service(root, idle.directory, "uninstall", "left")

    service(root, idle.directory, "uninstall", "right")
    assert [name for name in tree(root) if name[:4] == "etc/" and "stationd" in name] == []
    assert tree(root / "var/lib/stationd") == data

    for name in ("left", "right"):
        service(root, idle.directory, "install", name)
    assert tree(root) == installed


def test_with_no_station_it_makes_a_folder_that_init_or_restore_can_fill(root, idle, tmp_path):
    command(idle.directory, "backup", tmp_path / "backup.zip")
    for name, filling in (("new", ["init"]), ("old", ["restore", tmp_path / "backup.zip"])):
        assert "stationd init" in service(root, tmp_path, "install", name)
        folder = root / "var/lib/stationd" / name
        assert command(folder, *filling).exit_code == 0
        assert command(folder, "check").exit_code == 0
        assert {path.stat().st_uid for path in folder.rglob("*")} == {folder.stat().st_uid}


@pytest.mark.parametrize("name", ["", "two words", "../up", "a@b", "a.b", "x" * 23])
def test_a_name_that_systemd_would_not_take_is_refused(root, idle, name):
    assert "1 to 22 letters" in service(root, idle.directory, "install", name, status=2)
    assert list(root.iterdir()) == []


def test_a_station_with_broken_rules_is_not_installed(root, idle):
    idle.edit("rules.toml", "max_ul", "max_ull")
    assert "max_ull" in service(root, idle.directory, "install", status=2)
    assert list(root.iterdir()) == []


def test_a_running_station_is_not_copied_and_a_later_run_finishes_the_job(root, idle):
    with sole_use(idle.folder):
        assert "already running" in service(root, idle.directory, "install", status=1)
    assert enabled(root) == []
    service(root, idle.directory, "install")
    assert command(root / "var/lib/stationd/bare", "check").exit_code == 0


def test_on_the_pc_itself_the_plan_starts_the_service_and_never_restarts_it(idle):
    changes = Installation("never-made", Path("/")).install(idle.folder)  # listed, and not made
    plan = [change.description for change in changes]
    assert [line for line in plan if "start" in line] == [plan[-1]]
    assert plan[-1] == "run systemctl start stationd@never-made.service"


def test_a_python_that_the_sandbox_hides_is_noticed(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/home/someone/.venv/bin/python")
    assert out_of_reach() == Path(sys.executable)


@pytest.mark.parametrize("folder", ["plain", "lab tools 100%"])
def test_systemd_finds_no_fault_in_the_unit(root, idle, tmp_path, monkeypatch, folder):
    python = tmp_path / folder / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    service(root, idle.directory, "install")
    # Without the option, a misspelt key is only a warning.
    verified = analyze("verify", "--recursive-errors=no", root / UNIT)
    assert (verified.returncode, verified.stderr) == (0, "")


def test_the_units_exposure_is_at_most_2(root, idle):
    service(root, idle.directory, "install")
    scored = analyze("security", "--offline=true", "--threshold=20", root / UNIT)
    assert scored.returncode == 0, scored.stdout + scored.stderr
    assert "Overall exposure level" in scored.stdout
