"""The leases on which controls are held, as a rehearsal lets them run."""

from interlocks.ledger import Ledger
from interlocks.ledger.controls import Ahead as Ahead
from interlocks.ledger.controls import Controls as Controls
from interlocks.ledger.controls import Setting as Setting
from interlocks.ledger.controls import key_of as key_of
from protocol.records import Notice

LEASE = "lease"


def let_run(ledger: Ledger, seconds: float, now_s: float) -> None:
    """Let a scratch ledger's leases run."""
    controls = ledger.controls
    for device, settings in controls.settings.items():
        for control, setting in settings.items():
            key = key_of(device, control)
            on_s, left_s = controls.ahead.get(key) or (0.0, max(0.0, setting.until_s - now_s))
            spent_s = min(seconds, left_s)
            controls.ahead[key] = Ahead(on_s + spent_s, left_s - spent_s)


def run_out(ledger: Ledger) -> list[tuple[str, str]]:
    """The devices and controls whose leases a rehearsal has outlasted."""
    controls = ledger.controls
    return [
        (device, control)
        for device, settings in controls.settings.items()
        for control in settings
        if (ahead := controls.ahead.get(key_of(device, control))) and not ahead.lease_left_s
    ]


def lease_may_run_out(device: str, control: str, step: int) -> Notice:
    message = f"The lease on {device}'s {control} may run out in this step, which switches it off."
    return Notice(LEASE, message, step, device, control)


def lease_ran_out(device: str, control: str, step: int) -> Notice:
    message = f"The lease on {device}'s {control} ran out, and it was switched off."
    return Notice(LEASE, message, step, device, control)
