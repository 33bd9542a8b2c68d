"""Cuts a failing list of moves down to a few that fail in the same way."""

from harness.referee.campaign import replay


def shrink(outcome, most_replays=400):
    best, tried = outcome, []

    def still_fails(moves):
        nonlocal best
        if len(tried) >= most_replays or moves in tried:
            return False
        tried.append(moves)
        again = replay(outcome.seed, moves, family=outcome.family)
        if again.breach and again.breach.kind == outcome.breach.kind:
            best = again
            return True
        return False

    _cut(lambda: best.moves, still_fails)
    for key in ("rules", "steps", "actions"):
        for index in range(len(best.moves)):

            def parts(index=index, key=key):
                return best.moves[index].get(key, []) if index < len(best.moves) else []

            def with_parts(kept, index=index, key=key):
                moves = best.moves
                return kept and still_fails(
                    [*moves[:index], {**moves[index], key: kept}, *moves[index + 1 :]]
                )

            _cut(parts, with_parts)
    _cut(lambda: best.moves, still_fails)
    return best


def _cut(items, accepts):
    """Tries without ever smaller stretches. `items` gives the list as it now stands."""
    size = len(items())
    while size > 1:
        size = (size + 1) // 2
        start = 0
        while start < len(items()):
            now = items()
            if not accepts([*now[:start], *now[start + size :]]):
                start += size
