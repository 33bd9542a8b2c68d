from typing import Annotated, Any

from pydantic import Field

from edge.api.methods.station import Reasoned
from edge.api.registry import ANYONE, OFFICER, PEOPLE, Call, NoParams, method
from edge.files.rules_file import parse_rules
from edge.files.toml_file import MAX_FILE_BYTES
from edge.journal.store import Store
from edge.planning.rule_examples import cautions, run_examples
from edge.planning.rule_replay import REPLAYED_ACTIONS, replay_verdicts
from interlocks.rule_changes import rule_changes
from protocol.events import FilesAcknowledged
from protocol.model import Model, Reference

MAX_VERDICTS = 1000

RulesText = Annotated[str, Field(max_length=MAX_FILE_BYTES)]


class ApplyParams(Reasoned):
    text: RulesText
    """A whole rules file."""
    replaces: Reference | None = None
    """The hash of the rules that it was begun from. If others are in force, it is error -32003."""


class EditParams(Model):
    text: RulesText
    """A whole rules file."""
    name: Reference | None = None
    """The rule to change. Left out, a rule is added."""
    keys: dict[Reference, Any]
    """The keys to set. Null takes one out."""


class ReviewParams(Model):
    text: RulesText | None = None
    """A whole rules file. Left out, the rules in force."""


class CheckParams(Model):
    text: RulesText
    """A whole rules file."""
    actions: Annotated[int, Field(ge=0, le=100_000)] = REPLAYED_ACTIONS
    """How many of the latest actions to judge again."""


@method("rules.check", PEOPLE, only_reads=True)
async def check(call: Call, params: CheckParams) -> object:
    """Tries rules without applying them. Returns their `hash`, the `rules`, each of the `examples`
    with its `result`, any `cautions`, the `changes` from the rules in force, and the past actions
    whose `verdicts` would change, out of `replayed`: the latest 1,000, with a count of the
    `earlier_verdicts`. Bad text is an error, as for `rules.apply`."""
    station = call.station
    layout, in_force, known = station.layout, station.rules.rules, station.ledger.copy()

    def preview(store: Store) -> object:
        rules = parse_rules(params.text, layout)
        examples = run_examples(rules, layout, known)
        replay = replay_verdicts(store, layout, in_force, rules, params.actions)
        return {
            "hash": rules.hash,
            "rules": [rule.model_dump(exclude_none=True) for rule in rules.file.rule],
            "examples": examples,
            "cautions": cautions(rules, layout),
            "changes": rule_changes(in_force.file.rule, rules.file.rule, layout),
            "verdicts": replay.changed[-MAX_VERDICTS:],
            "earlier_verdicts": len(replay.changed[:-MAX_VERDICTS]),
            "replayed": replay.count,
        }

    return await station.journal.browse(preview, is_long=True)


@method("rules.edit", OFFICER, only_reads=True)
async def edit(call: Call, params: EditParams) -> object:
    """Returns the `text` with one rule added or changed, and its comments kept. Examples follow a
    rule that is renamed. It applies nothing."""
    layout = call.station.layout

    def edited(_: Store) -> object:
        from edge.files.rule_editing import with_rule  # tomlkit, only where a form is used

        return {"text": with_rule(params.text, params.name, params.keys, layout)}

    return await call.station.journal.browse(edited, is_long=True)


@method("rules.review", PEOPLE, only_reads=True)
async def review(call: Call, params: ReviewParams) -> object:
    """What `stationd rules review` finds: each `missing` rule, with the `blanks` that only a safety
    officer can fill; the `omissions` of `station.toml`; and `remarks` on the rules."""
    station = call.station
    layout, in_force, known = station.layout, station.rules.rules, station.ledger.copy()

    def found(_: Store) -> object:
        from edge.planning.rule_review import review_rules

        rules = in_force if params.text is None else parse_rules(params.text, layout)
        review = review_rules(rules, layout, known)
        missing = [draft.as_missing() for draft in review.drafts]
        return {"missing": missing, "omissions": review.omissions, "remarks": review.remarks}

    return await station.journal.browse(found, is_long=True)


@method("rules.get", ANYONE)
async def get(call: Call, params: NoParams) -> object:
    """The `text` and `hash` of the rules in force."""
    rules = call.station.rules.rules
    return {"text": rules.text, "hash": rules.hash}


@method("rules.apply", OFFICER, writes=True, atomic=True)
async def apply(call: Call, params: ApplyParams) -> object:
    """Replaces the rules and `rules.toml`, and judges the queue again. Returns the new `hash`. Bad
    text, or an example that fails, is error -32602 with the `line` and `key` in its data, and
    there too all the `mistakes`, up to 50, each with its `line`, `key` and `problem`."""
    updates = call.station.rule_updates
    rules = await updates.apply(params.text, params.reason, call.client, params.replaces)
    return {"hash": rules.hash}


@method("files.acknowledge", OFFICER, writes=True)
async def acknowledge(call: Call, params: Reasoned) -> object:
    """Says that the state's `file_changes` have been seen. Returns the state."""
    call.station.journal.append(FilesAcknowledged(params.reason, call.client))
    return call.station.state()
