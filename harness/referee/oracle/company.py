"""Actions side by side: whose operation touched a vessel, and whether it was that one's turn.

An action that waited for an approval or a refill rejoins the queue at the back.
"""

from collections import Counter

from harness.referee.oracle.books import DOSE_UL, Breach

_MOTIONS = ("travel", "home")


def vessels_named(operation):
    one = (getattr(operation, key, None) for key in ("source", "target", "vessel"))
    many = (getattr(operation, key, ()) for key in ("sources", "targets", "vessels"))
    return [*filter(None, one), *(name for names in many for name in names)]


def likeliest(works, vessel):
    """The work that names it. Otherwise a needle has dipped, or a dose has gone astray."""

    def fit(work):
        moves = work.operation and work.operation.op in _MOTIONS
        return vessel in work.named, not work.is_over, vessel in work.before, bool(moves)

    return works[0] if len(works) == 1 else max(reversed(works), key=fit)


class Company:
    def __init__(self, bench):
        self._bench = bench
        self.counts = Counter()
        self._last_changed_by = {}

    def note_acting(self, action, started):
        """`started` are the actions that the station has in hand."""
        acting = [each for each in started if each.is_under_way]
        if action not in acting or len(acting) < 2:
            return
        if not any(each.may_overlap for each in acting):
            names = " and ".join(each.id for each in acting)
            raise Breach("turn", f"{names} ran together, with no hold and no overlap")
        for each in acting:
            self.counts["actions that ran beside another"] += not each.had_company
            each.had_company = True

    def judge_start(self, work, others):
        self.counts["operations beside another"] += bool(others)
        for other in others:
            if shared := work.named & other.named or {work.device} & {other.device}:
                both = f"{work.operation.op} and {other.operation.op}"
                raise Breach("turn", f"{both} were in flight together at {min(shared)}")

    def judge_order(self, action, moved_ul):
        """Each sample is worked on in the order of submission. An approval joins the queue anew."""
        for name, ul in moved_ul.items():
            if self._bench.roles[name] != "sample" or abs(ul) < DOSE_UL or action.may_be_parked:
                continue
            last, self._last_changed_by[name] = self._last_changed_by.get(name, action), action
            if last.sent_s > action.sent_s:
                raise Breach("turn", f"{last.id} got to {name} before the earlier {action.id}")
