"""The camera on the wire: MJPEG over HTTP, rendered off the loop and only for a client."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
from aiohttp import web

from simulators.camera.renderer import Renderer
from simulators.camera.scene import Scene, View

_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


class MjpegServer:
    """Serves `look()` at /stream. `view`, `frozen` and `silent` may be changed at any time."""

    def __init__(self, look: Callable[[], Scene], view: View, fps: float, seed: int = 0) -> None:
        self.view = view
        self.frozen = False
        self.silent = False
        self.port = 0
        self._look = look
        self._period_s = 1 / fps
        self._seed = seed
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="render")
        self._renderer: Renderer | None = None
        self._runner: web.AppRunner | None = None
        self._turn = asyncio.Lock()
        self._jpeg = b""
        self._due = 0.0

    async def start(self) -> None:
        if self._runner is not None:
            return
        cv2.setNumThreads(1)
        app = web.Application()
        app.router.add_get("/stream", self._stream)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        self.port = self._runner.addresses[0][1]

    async def stop(self) -> None:
        """Drops every client and stops listening. It can be started again."""
        runner, self._runner = self._runner, None
        if runner is not None:
            await runner.cleanup()

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "multipart/x-mixed-replace; boundary=frame"}
        )
        sent_for = None
        with suppress(ConnectionError):
            await response.prepare(request)
            while True:
                sent_for, jpeg = await self._frame_after(sent_for)
                if not self.silent:
                    await response.write(_PART % (len(jpeg), jpeg))
        return response

    async def _frame_after(self, sent_for: float | None) -> tuple[float, bytes]:
        """The client that is ahead takes the next exposure, and the others share it."""
        loop = asyncio.get_running_loop()
        async with self._turn:
            if sent_for == self._due or loop.time() >= self._due:
                await asyncio.sleep(self._due - loop.time())
                due = max(self._due + self._period_s, loop.time() + self._period_s / 2)
                if not (self.frozen and self._jpeg):
                    self._jpeg = await loop.run_in_executor(
                        self._worker, self._render, self.view, self._look()
                    )
                self._due = due
            return self._due, self._jpeg

    def _render(self, view: View, scene: Scene) -> bytes:
        if self._renderer is None or self._renderer.view != view:
            self._renderer = Renderer(view, self._seed)
        return self._renderer.jpeg(scene)
