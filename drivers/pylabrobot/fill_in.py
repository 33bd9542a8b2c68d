"""What a PyLabRobot device takes from the rest of `station.toml`, and asks of it."""

from fnmatch import fnmatchcase

from drivers.draft import Draft
from drivers.pylabrobot.catalogue import Backend
from drivers.pylabrobot.options import Options, backend_of
from drivers.pylabrobot.plates import grid_of
from protocol.model import InputError

_READ_S = 900
# A back end takes one call at a time, and some take 4 s to stop shaking. A temperature is overdue
# after three polls, and would stop the station.
_HEATER_POLL_S = 3


def fill_in(draft: Draft, name: str) -> None:
    here, options = ("devices", name), draft.options(name, Options)
    kind = draft.get(*here, "kind")
    try:
        backend = backend_of(options, kind)
    except InputError as error:
        raise error.under(*here) from None
    sites = draft.get("sites")
    all_sites = list(sites) if isinstance(sites, dict) else []
    own = [site for site in all_sites if draft.get("sites", site, "device") == name]
    latched = [site for site in own if draft.get("sites", site, "latch")]
    if latched and options.is_listed and not backend.latch:
        raise InputError(f"{options.class_name} has no lock or tray", "sites", latched[0], "latch")
    if kind == "reader":
        grids = {labware: grid_of(file) for labware, file in draft.labware().items()}
        plates = {labware: grid.model_dump() for labware, grid in grids.items() if grid}
        draft.fix(*here, "options", plates=plates)
        draft.suggest(*here, "options", operation_s=_READ_S)
        _keep_from_the_head(draft, name, backend, own)
    elif kind == "heater" and backend.rpm and not backend.device_free:
        draft.suggest(*here, poll_s=_HEATER_POLL_S)
    elif kind == "instrument":
        draft.suggest(*here, moves_material=False)
    locks_plates = backend.latch and options.max_rpm and not backend.device_free
    if locks_plates and all_sites and (own != latched or not own):
        problem = "locks the plate that it shakes, so give it a site with latch = true"
        raise InputError(problem, *here)


def _keep_from_the_head(draft: Draft, name: str, backend: Backend, own: list[str]) -> None:
    """The station takes a plate that is latched on the deck to be within the head's reach."""
    has_head = any(draft.get("devices", each, "kind") == "gantry" for each in draft.get("devices"))
    if not has_head or backend.device_free:
        return
    pattern = str(draft.get("devices", name, "vessels"))
    is_fixed = any(
        fnmatchcase(f"{labware}/{well}", pattern)
        for labware, file in draft.labware().items()
        if not draft.get("labware", labware, "site")
        for well in file["wells"]
    )
    if is_fixed or not own or any(draft.get("sites", site, "origin_mm") for site in own):
        problem = (
            "takes its plate inside, where the head cannot follow; give it a site with no "
            "origin_mm, and let it read only labware that has a site"
        )
        raise InputError(problem, "devices", name)
