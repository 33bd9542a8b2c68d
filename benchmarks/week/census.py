"""How much each collection in the station holds, found by walking and not from a list."""

import gc
import sys
from collections import Counter, deque
from collections.abc import Mapping
from functools import lru_cache

OURS = ("edge", "interlocks", "protocol", "drivers", "vision")
_CACHE = type(lru_cache(print))
_COLLECTIONS = dict | list | set | frozenset | tuple | deque


def _is_ours(module):
    return (module or "").partition(".")[0] in OURS


def _attributes(thing):
    slots = (name for kind in type(thing).__mro__ for name in vars(kind).get("__slots__", ()))
    named = {name: getattr(thing, name, None) for name in (*slots, *getattr(thing, "_fields", ()))}
    return {**named, **getattr(thing, "__dict__", {})}


def collections_in(*roots):
    """Entries by `Class.attribute`, over all that these objects and our modules reach."""
    modules = [module for name, module in list(sys.modules.items()) if _is_ours(name)]
    waiting = [("", root) for root in roots] + [
        (f"{module.__name__}.{name}", value)
        for module in modules
        for name, value in vars(module).items()
        if not name.startswith("__")
    ]
    sizes, seen = Counter(), {}
    while waiting:
        name, thing = waiting.pop()
        if id(thing) in seen or isinstance(thing, type | _CACHE):
            continue
        seen[id(thing)] = thing
        if isinstance(thing, _COLLECTIONS) and not hasattr(thing, "_fields"):
            sizes[name] += len(thing)
            inside = thing.values() if isinstance(thing, Mapping) else thing
            waiting += [(f"{name}[]", each) for each in inside]
        elif _is_ours(type(thing).__module__):
            kind = type(thing).__name__
            waiting += [(f"{kind}.{key}", value) for key, value in _attributes(thing).items()]
    return sizes


def memoised():
    """The entries in each function's caches, and the most that they may hold (None: no limit)."""
    entries, limits = Counter(), Counter()
    for each in gc.get_objects():
        if isinstance(each, _CACHE) and _is_ours(getattr(each, "__module__", None)):
            info, name = each.cache_info(), each.__qualname__
            entries[name] += info.currsize
            limits[name] += info.maxsize or 0
    return {name: (entries[name], limits[name] or None) for name in entries}
