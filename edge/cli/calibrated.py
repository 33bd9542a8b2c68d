"""`stationd calibrated`: a technician records a calibration that was made elsewhere."""

from typing import Annotated

import typer

from edge.cli.common import HERE, Dir, say
from edge.cli.remote import with_station
from edge.cli.status import Reason


def calibrated(
    device: Annotated[str, typer.Argument(help="A pump, pipette or probe.")],
    gain: Annotated[
        float | None, typer.Option(help="What it delivered over what was asked, such as 0.99.")
    ] = None,
    offset_ul: Annotated[float, typer.Option(help="What each dose has beyond the gain.")] = 0,
    reference: Annotated[str | None, typer.Option(help="The certificate's number.")] = None,
    reason: Reason = "calibrated elsewhere",
    directory: Dir = HERE,
) -> None:
    """Record a calibration that was made elsewhere, as a station with no balance needs."""
    given = {"gain": gain, "offset_ul": offset_ul, "reference": reference}
    params = {key: value for key, value in given.items() if value is not None}
    state = with_station(
        directory,
        lambda station: station.call("calibration.record", device=device, reason=reason, **params),
    )
    say(f"Recorded: {device} is calibrated. Its certificate is at {state['certificate']}.")


def register(app: typer.Typer) -> None:
    app.command()(calibrated)
