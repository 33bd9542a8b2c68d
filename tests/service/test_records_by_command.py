"""What a technician and a safety officer record from the command line."""

import signal

from harness.rig import dispense, wait_until


def test_a_station_with_no_balance_is_told_how_to_record_a_calibration(new_rig):
    rig = new_rig()
    rig.drop_devices("balance", "reader", "camera", "heater", "io")
    rig.write(
        "rules.toml",
        'format = 1\n[[rule]]\nname = "a"\nkind = "volume"\nvessels = "*"\nmax_ul = 1e6',
    )
    rig.start(commission=False)
    assert "`stationd calibrated pump-red --gain GAIN`" in rig.cli("commission", "--yes").stderr

    assert "is required" in rig.cli("calibrated", "pump-red").stderr
    assert rig.cli("calibrated", "pump-red", "--gain", "0.98").returncode == 0

    (dose,) = rig.coordinator.do(dispense("red", "waste", 100))["doses"]
    assert dose["device"] == "pump-red"
    assert rig.state()["calibration"]["pump-red"]["gain"] == 0.98


def test_a_safety_officer_reads_an_edit_before_acknowledging_it(rig):
    rig.write("rules.toml", rig.read("rules.toml") + "# edited by hand\n")
    rig.daemon.send_signal(signal.SIGHUP)
    wait_until(lambda: rig.state()["file_changes"])

    declined = rig.cli("acknowledge", role="safety_officer", input="n\n")
    assert "+# edited by hand" in declined.stdout
    assert declined.returncode == 1 and rig.state()["file_changes"]

    assert rig.cli("acknowledge", role="safety_officer", input="y\n").returncode == 0
    assert rig.state()["file_changes"] == []
