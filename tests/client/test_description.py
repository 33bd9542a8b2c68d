"""`protocol.describe` says what the daemon really takes and gives."""

from jsonschema import Draft202012Validator

from edge.api.registry import methods
from harness.rig import dispense


def test_the_description_covers_every_method_and_fits_real_traffic(station):
    document = station.observer.call("protocol.describe")
    described = {method["name"]: method for method in document["methods"]}
    assert described.keys() == methods().keys()
    assert described["station.reset"]["x-roles"] == ["technician"]
    for method in described.values():
        assert method["description"] and all(param["description"] for param in method["params"])
    for schema in document["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)

    def fits(schema, value):
        whole = {**schema, "components": document["components"]}
        return Draft202012Validator(whole).is_valid(value)

    submit = described["action.submit"]
    params = {param["name"]: param for param in submit["params"]}
    assert [name for name, param in params.items() if param["required"]] == ["id", "steps"]
    assert fits(params["steps"]["schema"], [dispense("red", "plate/A1", 50)])
    assert not fits(params["steps"]["schema"], [dispense("red", "plate/A1", "50")])
    for volume in (50, 320):
        record = station.coordinator.run(dispense("red", "plate/A1", volume))
        assert fits(submit["result"]["schema"], record)
    assert not fits(submit["result"]["schema"], {"id": "no status"})
