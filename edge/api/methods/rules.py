from typing import Annotated

from pydantic import Field

from edge.api.methods.station import Reasoned
from edge.api.registry import ANYONE, OFFICER, Call, NoParams, method
from edge.files.toml_file import MAX_FILE_BYTES
from protocol.events import FilesAcknowledged

RulesText = Annotated[str, Field(max_length=MAX_FILE_BYTES)]


class ApplyParams(Reasoned):
    text: RulesText
    """A whole rules file."""


@method("rules.get", ANYONE)
async def get(call: Call, params: NoParams) -> object:
    """The `text` and `hash` of the rules in force."""
    rules = call.station.core.rules.rules
    return {"text": rules.text, "hash": rules.hash}


@method("rules.apply", OFFICER, writes=True)
async def apply(call: Call, params: ApplyParams) -> object:
    """Replaces the rules and `rules.toml`, and judges the queue again. Returns the new `hash`. Bad
    text, or an example that fails, is error -32602 with the `line` and `key` in its data."""
    rules = await call.station.rule_keeper.apply(params.text, params.reason, call.client)
    return {"hash": rules.hash}


@method("files.acknowledge", OFFICER, writes=True)
async def acknowledge(call: Call, params: Reasoned) -> object:
    """Says that the state's `file_changes` have been seen. Returns the state."""
    call.station.core.journal.append(FilesAcknowledged(params.reason, call.client))
    return call.station.state()
