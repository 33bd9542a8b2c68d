"""Sends actions through a proxy that cuts the connection at random, in both directions of dialling,
and checks them against the journal and the simulated truth."""

import asyncio
import ssl
from collections import Counter
from contextlib import asynccontextmanager

from yarl import URL

from edge.api.tls import self_signed
from harness.proxy import CuttingProxy
from harness.rig import dispense
from stationd_client import AsyncClient, Listener

TOPICS = ("action", "observation", "operation", "station")
REAGENTS = ("red", "green", "blue", "water")
WELLS = [f"plate/{row}{column}" for row in "ABCDEFGH" for column in range(1, 11)]
DOSE_UL = 10
AT_ONCE = 4
MEAN_BYTES = 20_000


def small_rig(rig):
    """Quick to commission, and with no calibration falling due on the way."""
    rig.drop_devices("camera", "reader")
    rig.edit("station.toml", "= [20, 100, 200]", "= [20, 200]\ncalibration_repeats = 3")
    rig.edit("rules.toml", "check_every_uses = 100\n", "")
    return rig


@asynccontextmanager
async def dialling_in(rig, seed, mean_bytes=MEAN_BYTES):
    async with CuttingProxy(URL(rig.url).port, None, seed) as proxy:
        url, token = f"ws://127.0.0.1:{proxy.port}", rig.tokens["coordinator"]
        async with AsyncClient(url, token=token) as station:
            proxy.mean_bytes = mean_bytes
            proxy.cut()
            yield station, proxy


@asynccontextmanager
async def dialling_out(rig, seed, mean_bytes=MEAN_BYTES):
    """Starts the rig, which dials wss:// through the proxy."""
    made, folder = self_signed(["127.0.0.1"]), rig.directory
    (folder / "coordinator.pem").write_bytes(made.certificate)
    (folder / "coordinator.key").write_bytes(made.key)
    (folder / "upstream.token").write_bytes(b"\xef\xbb\xbfa-shared-secret\r\n")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "coordinator.pem", folder / "coordinator.key")
    async with (
        Listener({"colour": "a-shared-secret"}, port=0, ssl=tls) as listener,
        CuttingProxy(listener.port, mean_bytes, seed) as proxy,
    ):
        with rig.folder.station_file.open("a") as file:
            file.write(
                f'\n[upstream]\nurl = "wss://127.0.0.1:{proxy.port}/stations"\n'
                'token_file = "upstream.token"\nca_file = "coordinator.pem"\n'
            )
        await asyncio.to_thread(rig.start)
        yield listener.station("colour"), proxy


async def campaign(rig, station, actions):
    """What went wrong, and how many events were compared. The rig is ready, with a fresh plate."""
    doses = [(WELLS[n // 4 % len(WELLS)], REAGENTS[n % 4]) for n in range(actions)]
    turn = asyncio.Semaphore(AT_ONCE)

    async def dose(well, reagent):
        async with turn:
            return await station.execute([dispense(reagent, well, DOSE_UL)])

    async def follow(events, last_id):
        heard = []
        async for event in events:
            heard.append(event)
            if (event.data.get("id"), event.data.get("status")) == (last_id, "done"):
                return heard
        return heard

    async with AsyncClient(rig.url, token=rig.tokens["observer"]) as direct:
        start = (await direct.state())["journal"]["seq"]
        last_id = f"last-{start}"
        hearing = asyncio.create_task(follow(await station.events(*TOPICS, after=start), last_id))
        records = await asyncio.gather(*(dose(*each) for each in doses))
        (await station.execute([{"do": "wait", "seconds": 0}], id=last_id)).require_done()
        heard = await hearing
        journalled = await follow(await direct.events(*TOPICS, after=start), last_id)

    faults = [repr(record) for record in records if record.status != "done"]
    if heard != journalled:
        faults.append(f"{len(heard)} events were heard, and {len(journalled)} journalled")
    submitted = Counter(e.data["id"] for e in journalled if e.data.get("event") == "submitted")
    if submitted != Counter([last_id, *(record.id for record in records)]):
        faults.append("the journal's actions are not those that were sent, once each")
    truth = rig.truth()
    for (well, reagent), count in Counter(doses).items():
        found_ul = truth["vessels"][well]["contents_ul"].get(reagent, 0)
        if round(found_ul / DOSE_UL) != count:
            faults.append(f"{well} holds {found_ul:.1f} µL of {reagent} from {count} doses")
    return faults + truth["incidents"], len(heard)
