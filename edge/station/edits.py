"""Edits on disk that are not in force, and whether the station could start on them."""

import asyncio
import sys
from contextlib import suppress
from typing import Any

from edge.files.folder import Folder
from edge.files.station_file import Equipment
from edge.planning.rules_in_force import RulesInForce
from interlocks.ledger import Ledger

_LOOK_EVERY_S = 1.0
_MAX_PROBLEM_CHARACTERS = 2000


class Edits:
    def __init__(
        self, folder: Folder, equipment: Equipment, rules: RulesInForce, ledger: Ledger
    ) -> None:
        self._folder, self._equipment = folder, equipment
        self._rules, self._ledger = rules, ledger
        self._checked: dict[str, str] = {}
        self._problem: str | None = None

    def described(self) -> dict[str, Any]:
        edited = self._not_in_force()
        is_checked = edited == self._checked
        return {
            "not_in_force": list(edited),
            "checking": bool(edited) and not is_checked,
            "problem": self._problem if edited and is_checked else None,
        }

    async def keep_checking(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY_S)
            if (edited := self._not_in_force()) and edited != self._checked:
                with suppress(OSError):  # no process can be started just now
                    self._problem, self._checked = await self._check(), edited

    def _not_in_force(self) -> dict[str, str]:
        in_force = {
            self._folder.station_file.name: self._equipment.text,
            self._folder.rules_file.name: self._rules.rules.text,
            **self._equipment.profiles,
        }
        seen = self._ledger.governance.files
        return {file: seen[file] for file, text in in_force.items() if seen.get(file, text) != text}

    async def _check(self) -> str | None:
        """In a process of its own, since a new driver's imports would outlast the guard's wait."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "edge", "check", "--dir", self._folder.root),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            _, said = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        problem = said.decode(errors="replace").strip()[-_MAX_PROBLEM_CHARACTERS:]
        return (problem or "`stationd check` failed") if process.returncode else None
