import pytest

from drivers.errors import Restarted
from protocol.operations import Sense
from tests.drivers.bench import Leave, failure

PROBE = "probe"
BUFFERS = {"mid": 7.0, "low": 4.0, "high": 10.0}
MEASURE = Leave(Sense(PROBE, "ph", "cell"))


async def calibrate(bench, probe, point, standing_in=None):
    bench.hand("place_probe", device=PROBE, buffer_ph=standing_in or BUFFERS[point])
    reference = {"point": point, "ph": BUFFERS[point]}
    sensed = await probe.perform(Leave(Sense(PROBE, "buffer", None, reference)))
    bench.hand("place_probe", device=PROBE)
    return sensed


async def test_it_gives_a_number_only_once_calibrated_and_then_the_true_one(bench, in_charge):
    probe = await in_charge(PROBE, options={"celsius": 22})
    assert not (await calibrate(bench, probe, "mid")).faults
    assert (await probe.perform(MEASURE)).faults[0].startswith("calibration")
    assert (await probe.poll())["ph"].quality == "uncertain"
    assert not (await calibrate(bench, probe, "low")).faults
    last, truth = await calibrate(bench, probe, "high"), bench.truth(PROBE)
    assert not last.faults
    assert last.values["base_slope_percent"] == pytest.approx(100 * truth["slope"], abs=0.5)
    assert (await probe.perform(MEASURE)).values["ph"] == pytest.approx(truth["ph"], abs=0.02)
    assert (await probe.poll())["ph"].quality == "good"
    assert not truth["streaming"]


async def test_the_wrong_buffer_is_not_stored(bench, in_charge):
    probe = await in_charge(PROBE)
    await calibrate(bench, probe, "mid")
    assert "should be pH 4.00" in (await calibrate(bench, probe, "low", standing_in=10)).faults[0]
    assert (await calibrate(bench, probe, "high")).faults
    assert bench.truth(PROBE)["points"] == ["mid"]


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({"kind": "drift", "gain": 0.9}, "acid slope"),
        ({"kind": "ignore", "command": "calibrate"}, "did not take"),
    ],
)
async def test_a_worn_probe_or_an_ignored_point_fails(bench, in_charge, fault, problem):
    probe = await in_charge(PROBE)
    await calibrate(bench, probe, "mid")
    bench.fault(device=PROBE, **fault)
    assert problem in (await calibrate(bench, probe, "low")).faults[0]


async def test_a_reading_that_never_settles_stores_nothing(bench, in_charge):
    probe = await in_charge(PROBE, options={"stable_ph": 1e-6, "settle_s": 0.1})
    assert (await calibrate(bench, probe, "mid")).faults[0].startswith("unstable")


async def test_compensation_lost_in_a_power_cut_is_noticed_and_restored(bench, in_charge):
    probe = await in_charge(PROBE, options={"celsius": 37})
    bench.fault("power_cycle", PROBE)
    assert isinstance(await failure(probe.poll()), Restarted)
    await probe.connect()
    await probe.make_safe()
    assert "ph" in await probe.poll()
