"""What each method answers, for `protocol.describe` and the reference.

No answer is built from these models or checked against them, so the daemon loads them only when
it is asked to describe itself. A test holds real answers to them.
"""

from edge.api.results import actions, description, others, runs, state

RESULTS: dict[str, type] = {
    "action.approve": actions.Record,
    "action.cancel": actions.Record,
    "action.check": actions.Check,
    "action.confirm": actions.Record,
    "action.deny": actions.Record,
    "action.get": actions.Record,
    "action.list": actions.RecordPage,
    "action.reconcile": actions.Record,
    "action.submit": actions.Record,
    "action.wait": actions.Record,
    "artifact.get": others.ArtifactPart,
    "bench.confirm": state.State,
    "bench.rename": state.State,
    "calibration.record": state.StateWithCertificate,
    "camera.mark": state.State,
    "camera.unmark": state.State,
    "client.reinstate": state.State,
    "device.reconnect": state.State,
    "device.trace": others.TracePage,
    "events.history": others.EventPage,
    "events.subscribe": others.Subscription,
    "files.acknowledge": state.State,
    "frames.subscribe": others.FrameStream,
    "labware.locate": state.State,
    "labware.replace": state.State,
    "lid.record": state.State,
    "offset.teach": state.State,
    "protocol.describe": description.OpenRpc,
    "rules.apply": description.RulesHash,
    "rules.check": description.RulesPreview,
    "rules.get": description.RulesText,
    "run.close": runs.Run,
    "run.history": runs.RunHistory,
    "run.list": runs.RunPage,
    "run.open": runs.Run,
    "run.renew": runs.Run,
    "station.commissioning": others.Jobs,
    "station.describe": description.Description,
    "station.reset": state.StateAfterReset,
    "station.state": state.State,
    "station.stop": state.State,
    "twin.agreement": others.Agreement,
    "twin.export": others.TwinExport,
    "vessel.set": state.State,
}
