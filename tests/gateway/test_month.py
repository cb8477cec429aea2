import runpy
from pathlib import Path

from click.testing import CliRunner

from paraaf_keras.gateway.alarms import list_alarms
from paraaf_keras.gateway.site import load_site

ROOT = Path(__file__).parents[2]


def test_the_simulated_month_alarms_soon_after_day_20_and_publishes_it(tmp_path, broker, until):
    broker.start()
    got = broker.subscribe(topic="shm/month")
    month = runpy.run_path(str(ROOT / "examples/simulated_month.py"))["main"]
    options = ["--structure", ROOT / "tests/files/shear4.toml", "--element", 2, "--rate", 20, "--effort", 0.2]
    result = CliRunner().invoke(month, list(map(str, [tmp_path, *options, "--mqtt-port", broker.port])))
    assert result.exit_code == 0, result.output
    (alarm,) = (each for each in list_alarms(load_site(tmp_path / "site.toml")) if not each.cleared)
    assert (alarm.kind, alarm.findings[0]["elements"]) == ("damage", [2])
    assert "day20" < alarm.after_record < "day23"
    assert "Alarm: damage found" in (tmp_path / "history.html").read_text()
    until(lambda: len(got[""]) == 90)
