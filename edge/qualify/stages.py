"""The six stages. Each asks first, and then says what it found or raises Failed."""

import asyncio
from collections.abc import Awaitable, Callable

from edge.qualify.smallest import IN_A_LINE, Choice, Table, Trial, smallest_trial
from edge.qualify.technician import Failed, Technician

_CONNECT_S = 30.0
_SAFE_S = 12.0
_LOOK_S = 3.0
# A probe that was never calibrated is uncertain.
_USABLE = ("good", "uncertain")
_NO_OUTPUTS = "has no outputs"
_RESET = "Reset the station, which switches on actuator power"


class NotApplicable(Exception):
    pass


class Stages:
    def __init__(self, technician: Technician, described: Table, name: str, choice: Choice) -> None:
        self._technician, self._described = technician, described
        self._name, self._choice = name, choice
        self._device = described["devices"][name]
        self._is_guard = self._device["kind"] == "guard"
        self._trial: Trial | None = None
        self._record: Table = {}
        self.identity: str | None = None
        self.is_tracing = False

    @property
    def in_order(self) -> dict[str, Callable[[], Awaitable[str]]]:
        return {
            "identity": self._identify,
            "readings": self._read,
            "action": self._act,
            "read-back": self._read_back,
            "halt": self._halt,
            "reconnection": self._reconnect,
        }

    async def _identify(self) -> str:
        await self._technician.ask(
            f"Stop the station, connect to {self._name} afresh and send it its safe state"
        )
        self.identity = await self._connect()
        return self.identity

    async def _read(self) -> str:
        await self._technician.ask(f"Watch what {self._name} reads")
        return self._sound_readings(await self._after_a_poll())

    def _sound_readings(self, state: Table) -> str:
        sensors = self._sensors(state)
        if bad := [key for key, each in sensors.items() if each["quality"] not in _USABLE]:
            raise Failed(", ".join(f"{key} is {sensors[key]['quality']}" for key in bad))
        return ", ".join(map(_shown, sensors, sensors.values())) or "it answers, and has none"

    async def _act(self) -> str:
        technician = self._technician
        if self._is_guard:
            await technician.ask(_RESET)
            await technician.reset()
            return "armed"
        state = await technician.state()
        trial = self._trial = smallest_trial(self._name, self._described, state, self._choice)
        if trial is None and self._device["kind"] in IN_A_LINE:
            raise NotApplicable("its line does not lead from a bottle to a waste")
        if trial is None:
            raise NotApplicable("it only gives readings, or must first be calibrated")
        if state["mode"] == "stopped":
            await technician.ask(_RESET)
            await technician.reset()
        await self._prepare(trial)
        await technician.ask(trial.words)
        self._record = await technician.do(trial.step)
        return trial.words

    async def _prepare(self, trial: Trial) -> None:
        technician = self._technician
        for device in trial.homed_first:
            if device in (await technician.state())["unhomed"]:
                await technician.ask(f"Home {device}, which moves it through its travel")
                await self._await_online(device)
                await technician.do({"do": "home", "device": device})
        for job in (await technician.call("station.commissioning"))["jobs"]:
            if job["params"].get("vessel") in trial.sources:
                await technician.ask(job["title"])
                await technician.call(job["method"], **job["params"])

    async def _read_back(self) -> str:
        """An operation is done only if its driver read it back. This looks again, afterwards."""
        if not (self._trial or self._is_guard):
            raise NotApplicable("nothing was done")
        if self._device["controls"] and (words := self._device["caveats"].get("no_read_back")):
            raise NotApplicable(f"it {words}")
        await self._technician.ask(f"Read back what {self._name} did")
        state = await self._after_a_poll()
        if state["mode"] == "stopped":
            raise Failed(f"the station has stopped: {state['cause']}")
        if self._trial is None:
            return f"the guard is {state['guard']['status']}, and its heartbeat is kept"
        if control := self._trial.step.get("control"):
            return self._setting_read_back(control, self._trial.step["value"], state)
        for observation in self._record["observations"]:
            if reasons := observation["qc"]["reasons"]:
                raise Failed(f"the measurement failed its checks: {'; '.join(reasons)}")
            return "the measurement passed its checks"
        if self._name in state["unhomed"]:
            raise Failed("it has lost its position")
        if self._device["kind"] == "pump":
            return "it confirmed each stroke, and has not restarted since"
        if self._device["kind"] == "continuous_pump":
            return "it confirmed the start and the end of each run"
        if self._device["kind"] == "selector":
            return f"it confirmed each port; {self._sound_readings(state)}"
        return "the head is at ({:g}, {:g}, {:g}) mm".format(*state["gantry_mm"])

    def _setting_read_back(self, control: str, value: float, state: Table) -> str:
        if control not in state["devices"][self._name]["settings"]:
            raise Failed(f"{control}'s lease ended before it was read back; answer sooner")
        return f"{control} {value:g} was confirmed; {self._sound_readings(state)}"

    async def _halt(self) -> str:
        technician, name = self._technician, self._name
        await technician.ask(f"Stop the station, which halts {name}")
        await technician.stop()
        if (safe_state := self._device["safe_state"]) == _NO_OUTPUTS:
            raise NotApplicable(f"it {_NO_OUTPUTS}")
        if self._described["guarded"] and self._device.get("boot_s") is not None:
            return await self._falls_silent()
        if self._is_guard or self._device["controls"]:
            if not self._is_safe(await technician.state_once(self._is_safe, _SAFE_S)):
                raise Failed(f"it has not confirmed its safe state, {safe_state}")
            word = "sent" if "no_read_back" in self._device["caveats"] else "confirmed"
            return f"{word}: {safe_state}"

        def problem_in(state: Table) -> str | None:
            problem: str | None = state["devices"][name]["halt_problem"]
            return problem

        is_behind = self._device["kind"] == "pump" or self._device.get("on_guard_power", False)
        is_cut_off = self._described["guarded"] and is_behind
        state = await technician.state_once(
            lambda state: not problem_in(state), _LOOK_S if is_cut_off else _SAFE_S
        )
        if not (problem := problem_in(state)):
            if not is_cut_off:  # Some halts have no reply.
                await self._after_a_poll()
            return f"sent at rest: {safe_state}"
        if is_cut_off and state["guard"]["status"] == "tripped":
            return "the guard cut its power, so it could not acknowledge the halt"
        raise Failed(problem)

    async def _falls_silent(self) -> str:
        """For a device whose controller is behind the relay too."""
        await asyncio.sleep(_LOOK_S)  # its supply runs down
        await self._technician.call("device.reconnect", device=self._name, trace=True)
        try:
            await self._await_online(self._name, first_try_only=True)
        except Failed:
            if not (await self._technician.state())["devices"][self._name]["silent"]:
                raise
            return "the guard cut its controller's power. See for yourself that it is off"
        raise Failed("it still answers, so the guard has not cut its power")

    def _is_safe(self, state: Table) -> bool:
        if self._is_guard:
            guard = state["guard"]
            return bool(guard["status"] == "tripped" and guard["inputs"]["contactor_released"])
        return not state["devices"][self._name]["settings"]

    async def _reconnect(self) -> str:
        await self._technician.ask(f"Close {self._name}'s link and connect again")
        if (identity := await self._connect()) != self.identity:
            raise Failed(f"it was {self.identity!r}, and is now {identity!r}")
        return "the same device came back, and confirmed its safe state"

    async def _connect(self) -> str:
        technician, name = self._technician, self._name
        await technician.stop()
        await technician.call("device.reconnect", device=name, trace=True)
        self.is_tracing = True
        try:
            return await self._await_online(name, first_try_only=self._may_be_unpowered)
        except Failed as failure:
            is_silent = (await technician.state())["devices"][name]["silent"]
            if not (is_silent and self._may_be_unpowered):
                raise
            await technician.ask(f"{failure}. The guard may have it switched off. {_RESET}")
            try:
                await technician.reset()
            except Failed as refusal:
                raise Failed(f"{failure}. With power off, since: {refusal}") from None
            return await self._await_online(name)

    @property
    def _may_be_unpowered(self) -> bool:
        has_outputs = self._device["safe_state"] != _NO_OUTPUTS
        return bool(self._described["guarded"]) and has_outputs and not self._is_guard

    async def _await_online(self, name: str, *, first_try_only: bool = False) -> str:
        def has_tried(state: Table) -> bool:
            return bool(state["devices"][name]["problem"] != "connecting")

        def is_online(state: Table) -> bool:
            return bool(state["devices"][name]["online"])

        state = await self._technician.state_once(has_tried, _CONNECT_S)
        # Some refuse the first command after power-on.
        if not (is_online(state) or first_try_only):
            state = await self._technician.state_once(is_online, 2 * _LOOK_S)
        if not is_online(state):
            raise Failed(state["devices"][name]["problem"])
        return str(state["devices"][name]["identity"])

    async def _after_a_poll(self) -> Table:
        """The state, once the device has answered a poll that began after now."""
        technician, name = self._technician, self._name
        wanted = (await technician.state())["devices"][name]["polls"] + 2

        def is_known(state: Table) -> bool:
            return bool(
                state["devices"][name]["problem"] or state["devices"][name]["polls"] >= wanted
            )

        state = await technician.state_once(is_known, 3 * self._device["poll_s"] + _CONNECT_S)
        if problem := state["devices"][name]["problem"]:
            raise Failed(problem)
        if not is_known(state):
            raise Failed(f"{name} answers no poll")
        return state

    def _sensors(self, state: Table) -> dict[str, Table]:
        return {key: state["sensors"][f"{self._name}.{key}"] for key in self._device["readings"]}


def _shown(name: str, sensor: Table) -> str:
    value = "" if sensor["value"] is None else f"{sensor['value']:g} {sensor['unit']}".strip()
    quality = "" if sensor["quality"] == "good" else f"({sensor['quality']})"
    return " ".join(filter(None, (name, value, quality)))
