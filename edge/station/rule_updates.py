"""Changes of rules, and the watch on the folder's TOML files."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from difflib import unified_diff

from edge.errors import NotNow
from edge.files.folder import Folder, write_atomically
from edge.files.rules_file import Rules, parse_rules
from edge.files.toml_file import FileError, read_text
from edge.journal.journal import Journal
from edge.planning.rule_examples import require_passing
from edge.planning.rules_in_force import RulesInForce
from edge.station.admission import Admission
from protocol.events import FileChanged, RulesApplied

ON_DISK = "file"
"""The author of rules that were read from the folder: whoever can write there."""

# One file at a time: a large one takes seconds, and tens of megabytes.
_vetting = ThreadPoolExecutor(1, "rules")


class RuleUpdates:
    def __init__(
        self, journal: Journal, rules: RulesInForce, admission: Admission, folder: Folder
    ) -> None:
        self._journal, self._ledger = journal, journal.ledger
        self._rules = rules
        self._admission, self._folder = admission, folder
        self._changing = asyncio.Lock()
        self._profiles: list[str] = []

    async def record_start(self, station_text: str, profiles: dict[str, str]) -> None:
        rules = self._rules.rules
        await self._note(self._folder.station_file.name, station_text)
        await self._note(self._folder.rules_file.name, rules.text)
        self._profiles = list(profiles)
        for file, text in profiles.items():
            await self._note(file, text)
        if self._ledger.governance.rules_hash != rules.hash:
            self._journal.append(RulesApplied(rules.text, rules.hash, "start-up", ON_DISK))

    async def vet(self, text: str) -> Rules:
        """Raises FileError unless the text could be applied."""
        layout, known = self._rules.layout, self._ledger.copy()

        def parse_and_test() -> Rules:
            rules = parse_rules(text, layout)
            require_passing(rules, layout, known)
            return rules

        return await asyncio.get_running_loop().run_in_executor(_vetting, parse_and_test)

    async def apply(self, text: str, reason: str, by: str, replaces: str | None = None) -> Rules:
        """If the caller is cancelled, the rules are applied whole or not at all."""
        rules = await self.vet(text)
        return await asyncio.shield(self._store_and_apply(rules, reason, by, replaces))

    async def _store_and_apply(
        self, rules: Rules, reason: str, by: str, replaces: str | None
    ) -> Rules:
        async with self._changing:
            if replaces not in (None, self._rules.rules.hash):
                raise NotNow("the rules in force have changed since these were begun")
            await self._look_at_files()  # an edit that this overwrites is still on record
            path = self._folder.rules_file
            try:
                await asyncio.to_thread(write_atomically, path, rules.text.encode())
            except OSError as error:
                raise NotNow(f"{path.name} cannot be written: {error.strerror}") from None
            await self._put_in_force(rules, reason, by)
        return rules

    async def reload(self) -> Rules:
        """Apply `rules.toml` as it is on disk. Raises FileError, and then nothing changes."""
        async with self._changing:
            await self._look_at_files()
            rules = await self.vet(await asyncio.to_thread(read_text, self._folder.rules_file))
            await self._put_in_force(rules, "reload", ON_DISK)
        return rules

    async def look_at_files(self) -> None:
        async with self._changing:
            await self._look_at_files()

    async def _put_in_force(self, rules: Rules, reason: str, by: str) -> None:
        async with self._admission.lock:
            await self._rules.change(rules)
            self._journal.append(RulesApplied(rules.text, rules.hash, reason, by))
            await self._admission.rejudge_queue()

    async def _look_at_files(self) -> None:
        folder = self._folder
        for file in (folder.station_file.name, folder.rules_file.name, *self._profiles):
            try:
                text = await asyncio.to_thread(read_text, folder.root / file)
            except FileError as error:
                text = f"# {error}\n"
            await self._note(file, text)

    async def _note(self, file: str, text: str) -> None:
        known = self._ledger.governance.files.get(file)
        if text != known:
            diff = None if known is None else await asyncio.to_thread(_diff, file, known, text)
            self._journal.append(FileChanged(file, text, diff))


def _diff(file: str, old: str, new: str) -> str:
    return "\n".join(unified_diff(old.splitlines(), new.splitlines(), file, file, lineterm=""))
