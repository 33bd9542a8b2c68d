"""720p at 30 frames/s and 1,000 readings/s to five clients, one stalled, while stops are timed."""

import argparse
import asyncio
import json
import multiprocessing
import time
from collections import Counter

import aiohttp

from benchmarks import stop
from benchmarks.measuring import memory_mib, station

INPUTS = 8
POLL_S = 0.008


async def watch(url, token, stalled, done):
    """What one client receives each second. A stalled one subscribes, and then reads nothing."""
    headers, counts = {"Authorization": f"Bearer {token}"}, Counter()
    async with aiohttp.ClientSession() as http, http.ws_connect(url, headers=headers) as socket:
        for method, params in (
            ("events.subscribe", {"topics": ["sensor"]}),
            ("frames.subscribe", {"fps": 30}),
        ):
            await socket.send_json({"jsonrpc": "2.0", "method": method, "params": params})
        began, last_seq = time.monotonic(), 0
        while not done.is_set():
            if stalled:
                await asyncio.sleep(0.1)
            elif (message := await socket.receive()).type == aiohttp.WSMsgType.BINARY:
                counts["frames"] += 1
            elif (event := json.loads(message.data)["params"])["topic"] == "sensor":
                assert event["seq"] > last_seq
                last_seq = event["seq"]
                counts["readings"] += 1
        return {what: round(n / (time.monotonic() - began), 1) for what, n in counts.items()}


def clients(url, token, done):
    async def together():
        ending = asyncio.Event()
        watching = asyncio.gather(*(watch(url, token, n == 0, ending) for n in range(5)))
        await asyncio.to_thread(done.wait)
        ending.set()
        return await watching

    print("Each second, the four that read received", *asyncio.run(together())[1:], sep="\n  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", type=int, default=200)
    options = parser.parse_args()
    with station() as rig:
        spare = "".join(f", spare_{n} = {n}" for n in range(2, INPUTS))
        rig.edit("station.toml", "leak = 1", f"leak = 1{spare}")
        rig.edit("station.toml", '"waveshare-relay"', f'"waveshare-relay"\npoll_s = {POLL_S}')
        rig.edit("bench.toml", '"camera"', '"camera"\nwidth = 1280\nheight = 720\nfps = 30')
        rig.start(commission=False)
        done = multiprocessing.Event()
        watchers = multiprocessing.Process(
            target=clients, args=(rig.url, rig.tokens["observer"], done)
        )
        watchers.start()
        try:
            time.sleep(3)
            before = memory_mib(rig.daemon)
            latencies = stop.idle_links(rig, options.stops, stop.GUARDED)
            after = memory_mib(rig.daemon)
        finally:
            done.set()
            watchers.join()
        stop.report("Stop request to first halt byte", latencies)
        print(f"The daemon's memory went from {before:.0f} to {after:.0f} MiB")


if __name__ == "__main__":
    main()
