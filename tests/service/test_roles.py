"""Every method and route against every role, and against no token."""

import pytest
from aiohttp import WSServerHandshakeError

from edge.api.errors import BAD_PARAMS, NOT_ALLOWED
from edge.api.messages import STOP
from edge.api.registry import ANYONE, methods
from edge.api.server import application
from edge.api.tokens import Tokens
from edge.station.station import Station
from harness.rig import ROLES
from stationd_client.connection import StationError, open_connection
from tests.service.bare import RULES, fetch

METHODS = """
                        observer  coordinator  technician  safety_officer  loader
action.approve          -         -            -           yes              -
action.cancel           -         yes          yes         -                -
action.check            yes       yes          yes         yes              yes
action.confirm          -         -            yes         -                yes
action.deny             -         -            -           yes              -
action.get              yes       yes          yes         yes              yes
action.list             yes       yes          yes         yes              yes
action.reconcile        -         -            yes         -                -
action.submit           -         yes          yes         -                -
action.wait             yes       yes          yes         yes              yes
artifact.get            yes       yes          yes         yes              yes
bench.confirm           -         -            yes         -                -
bench.rename            -         -            yes         -                -
calibration.record      -         -            yes         -                -
camera.mark             -         -            yes         -                -
camera.unmark           -         -            yes         -                -
client.reinstate        -         -            yes         yes              -
device.reconnect        -         -            yes         -                -
device.trace            -         -            yes         -                -
events.history          yes       yes          yes         yes              yes
events.subscribe        yes       yes          yes         yes              yes
files.acknowledge       -         -            -           yes              -
frames.subscribe        yes       yes          yes         yes              yes
history.search          yes       yes          yes         yes              yes
history.timeline        yes       yes          yes         yes              yes
labware.locate          -         -            yes         -                yes
labware.replace         -         -            yes         -                yes
lid.record              -         -            yes         -                yes
offset.teach            -         -            yes         -                -
protocol.describe       yes       yes          yes         yes              yes
rules.apply             -         -            -           yes              -
rules.check             -         -            yes         yes              -
rules.edit              -         -            -           yes              -
rules.get               yes       yes          yes         yes              yes
rules.review            -         -            yes         yes              -
run.close               -         yes          yes         yes              -
run.history             yes       yes          yes         yes              yes
run.list                yes       yes          yes         yes              yes
run.open                -         yes          yes         yes              -
run.renew               -         yes          yes         yes              -
station.commissioning   yes       yes          yes         yes              yes
station.describe        yes       yes          yes         yes              yes
station.reset           -         -            yes         -                -
station.state           yes       yes          yes         yes              yes
station.stop            yes       yes          yes         yes              yes
technician.dismiss      -         -            yes         -                -
technician.request      -         yes          yes         -                -
twin.agreement          yes       yes          yes         yes              yes
twin.export             yes       yes          yes         yes              yes
vessel.set              -         -            yes         -                yes
"""

# Route: a path on it, its status with no good token, and its status with a token of any role.
ROUTES = {
    "/": ("/", 200, 200),
    "/artifacts/{digest}": ("/artifacts/" + "0" * 64, 401, 404),
    "/certificates/{seq}": ("/certificates/1", 401, 404),
    "/console/{file}": ("/console/main.js", 200, 200),
    "/healthz": ("/healthz", 200, 200),
    "/metrics": ("/metrics", 401, 200),
    "/reports/{file}": ("/reports/report.json?run=none", 401, 404),
    "/ws": ("/ws", 401, 101),
}
NOT_FOR_A_COORDINATOR = ["/reports/{file}"]

COLUMNS, *ROWS = map(str.split, METHODS.strip().splitlines())
ALLOWED = {
    name: {role for role, mark in zip(COLUMNS, marks, strict=True) if mark == "yes"}
    for name, *marks in ROWS
}


def error_of(caller, method, **params):
    try:
        caller.call(method, **params)
    except StationError as error:
        return error.code
    return None


def test_the_table_has_every_method_and_every_role():
    assert set(ALLOWED) == set(methods())
    assert set(COLUMNS) == set(ANYONE) == set(ROLES)


async def test_the_table_has_every_route_and_none_of_them_changes_anything(idle):
    station = Station.load(idle.folder)
    try:
        routes = list(application(station).router.routes())
    finally:
        await station.journal.close()
    assert {route.resource.canonical for route in routes} == set(ROUTES)
    assert {route.method for route in routes} == {"GET", "HEAD"}


@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_its_methods_and_no_others(bare, role):
    """A parameter that no method has: whoever is let in gets as far as the complaint about it."""
    expected = {name: BAD_PARAMS if role in may else NOT_ALLOWED for name, may in ALLOWED.items()}
    expected[STOP] = None  # never turned down for its parameters
    assert {name: error_of(bare.caller(role), name, nonsense=1) for name in methods()} == expected


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("rules.apply", {"text": RULES.replace("500", "900")}),
        ("vessel.set", {"vessel": "beaker", "contents_ul": {"water": 5}}),
        ("station.reset", {}),
    ],
)
def test_a_good_request_from_the_wrong_role_leaves_the_journal_as_it_was(bare, method, params):
    bare.observer.call(STOP)
    seq = bare.state()["journal"]["seq"]
    for role in set(ROLES) - ALLOWED[method]:
        assert error_of(bare.caller(role), method, reason="a try", **params) == NOT_ALLOWED
    assert bare.state()["journal"]["seq"] == seq
    (role,) = ALLOWED[method] - {"loader"}
    bare.caller(role).call(method, reason="a try", **params)
    assert bare.state()["journal"]["seq"] > seq


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_answers_every_role_and_only_a_public_one_answers_without_a_token(bare, route):
    path, without, with_one = ROUTES[route]
    revoked = Tokens(bare.folder).add("gone", "technician")
    Tokens(bare.folder).revoke("gone")
    tokens = {"none": None, "wrong": "stn_wrong", "revoked": revoked, **bare.tokens}
    expected = {who: with_one if who in ROLES else without for who in tokens}
    if route in NOT_FOR_A_COORDINATOR:
        expected["coordinator"] = 403
    assert {who: fetch(bare, path, token).status for who, token in tokens.items()} == expected
    assert fetch(bare, path, method="HEAD").status == without


async def test_with_no_token_there_is_no_connection_to_call_a_method_on(bare):
    with pytest.raises(WSServerHandshakeError) as refusal:
        async with open_connection(bare.url, ""):
            pass
    assert refusal.value.status == 401
