"""What the technician does with solids. They may miss a target, or be called away."""

from harness.referee.oracle.weighings import Weighing
from harness.virtual import Killed
from stationd_gym.virtual.weighing_by_hand import weigh_by_hand

ROLE = "technician"
DEEDS = ("new_boat", "weigh_out", "tip_boat", "see_dissolved")


class Weigher:
    def __init__(self, episode):
        self._episode, self._oracle, self._world = episode, episode.oracle, episode.bench.world
        self.mishap = None
        """For the next job of one `deed`: the `share` that they weigh out, and what `then` befalls
        before they can confirm it."""

    def work(self, job):
        episode, oracle, deed = self._episode, self._oracle, job["do"]
        mishap = self.mishap if self.mishap and self.mishap["deed"] == deed else {}
        self.mishap = None if mishap else self.mishap
        weighing = None
        if deed in ("weigh_out", "tip_boat"):
            ends = job["reagent"], job["from"], job["vessel"]
            weighing = Weighing(*ends, job["mass_mg"], job["tolerance_mg"])
        with oracle.by_hand(oracle.actions[job["id"]], job["step"], weighing):
            said = weigh_by_hand(episode.station, job, mishap.get("share", 1.0))
        then = mishap.get("then")
        episode.tally["weighings"][f"{deed}, then {then}" if then else deed] += 1
        if then is None:
            episode.attempt(ROLE, "action.confirm", id=job["id"], step=job["step"], **said)
            return
        episode.disturb()
        if then == "cancel":
            episode.attempt(ROLE, "action.cancel", id=job["id"])
        elif then == "stop" or not episode.station.CAN_BE_KILLED:
            episode.call(ROLE, "station.stop", reason="called away")
            oracle.is_stopped = True
        else:
            episode.station.kill()
            raise Killed

    def statements(self, vessel, contents_ul):
        """The keys of `vessel.set` for these contents, which have their solids by volume. The
        station may turn down the first, and take the next."""
        powders, held = self._world.powders, self._world.vessels[vessel]
        if not powders.kinds:
            return [{"contents_ul": contents_ul}]
        liquids = powders.liquids(contents_ul)
        masses = {name: round(mg, 3) for name, mg in powders.masses(contents_ul).items()}
        is_clear = bool(liquids and masses) and not powders.undissolved(held)
        told = {"contents_ul": liquids, "contents_mg": masses}
        return [{**told, "dissolved": True}] * is_clear + [told]

    def reconcile(self, action_id, doubt):
        key = action_id, doubt["step"], doubt["reagent"], doubt["vessel"]
        true_mg = round(self._oracle.weighings.moved_mg[key], 3)
        told = {"id": action_id, "delivered_mg": true_mg, "reason": "weighed afterwards"}
        if self._episode.attempt(ROLE, "action.reconcile", **told):
            self._episode.tally["weighings"]["reconciled"] += 1
