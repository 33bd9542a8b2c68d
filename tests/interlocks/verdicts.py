"""A refusal without its words: its rule, kind, value and limit."""


def verdict(found):
    return found and (found.rule, found.kind, _tidy(found.value), _tidy(found.limit))


def _tidy(figure):
    return figure and round(figure, 9)


def built_in(name, kind=None, value=None, limit=None):
    return f"station:{name}", kind or name, value, limit


def out_of_range(value, limit):
    return built_in("range", "range", value, limit)


def runs_out(value, limit):
    return built_in("empty", "volume", value, limit)


UNSOUND = built_in("plan")
LOST = built_in("position")
PLUMBING = built_in("plumbing")
LABWARE = built_in("labware")
SHAKING = built_in("shaking")
COVERED = built_in("covered")
OBSTACLE = built_in("obstacle", "zone")
