"""A month on site: a simulated logger, damage on day 20, and the gateway that finds it.

Run `python examples/simulated_month.py month`, then open month/history.html. Training takes most of the time.
"""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import numpy as np

import paraaf_keras as paraaf

DAYS, DAY_OF_DAMAGE, DAY_OF_DEAD_SENSOR = 30, 20, 9
HOURS = (0, 8, 16)
HEALTHY_RECORDS = 60
SITE = """name = "{name} (simulated)"
inbox = "records"
store = "history.sqlite"
model = "model.onnx"
detector = "detector.onnx"
"""


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("out", type=Path)
@click.option("--structure", "structure_file", default="frame7-mixed")
@click.option("--element", default=22, help="The element that is damaged.")
@click.option("--loss", default=0.15, help="Its loss of stiffness.")
@click.option("--rate", default=200.0, help="Of the 10-minute records, in Hz.")
@click.option("--effort", default=1.0, help="Scales the length of training.")
@click.option("--mqtt-port", type=int, help="Also publish to a broker on this machine, under shm/month.")
def main(
    out: Path, structure_file: str, element: int, loss: float, rate: float, effort: float, mqtt_port: int | None
) -> None:
    if (out / "site.toml").exists():
        raise click.UsageError(f"{out} already holds a site: choose a new folder")
    drawn = paraaf.load_structure(structure_file)
    random = np.random.default_rng(0)
    built = drawn.rescaled(random.normal(1.04, 0.03, len(drawn.element_names)))  # no structure equals its drawings

    def measure(temperature: float, damage: dict[int, float] | None = None) -> paraaf.Record:
        wind, seed = 10 ** random.uniform(-0.5, 0.5), int(random.integers(2**31))
        record = paraaf.simulate_record(
            built, loss=damage, temperature=temperature, excitation=wind, rate=rate, seed=seed
        )
        return replace(record, temperatures={"air": temperature})

    # In the office: healthy records teach the detector, and their modes are the model's baseline.
    healthy = [measure(temperature) for temperature in random.uniform(-5, 30, HEALTHY_RECORDS)]
    paraaf.learn(healthy, out / "detector.onnx")
    paraaf.train(drawn, out, baseline=[paraaf.identify(record).modes for record in healthy], effort=effort)
    broker = f'[mqtt]\nport = {mqtt_port}\ntopic = "shm/month"\n' if mqtt_port else ""
    (out / "site.toml").write_text(SITE.format(name=drawn.name) + broker)

    # On site: the logger writes, and the monitor works off each day's records.
    site, start = paraaf.load_site(out / "site.toml"), datetime.now(UTC) - timedelta(days=DAYS)
    for day in range(1, DAYS + 1):
        for hour in HOURS:
            weather = 12 + 8 * np.sin(day / 3) - 5 * np.cos(2 * np.pi * hour / 24)
            record = measure(weather, {element: loss} if day >= DAY_OF_DAMAGE else None)
            if (day, hour) == (DAY_OF_DEAD_SENSOR, 8):
                record.samples[:, -1] = 0
            record = replace(record, start=start + timedelta(days=day - 1, hours=hour))
            paraaf.write_record(site.inbox / f"day{day:02}-{hour:02}h.npz", record)
        entries = list(paraaf.monitor(site, once=True))
        raised = [f"ALARM ({alarm['kind']})" for entry in entries for alarm in entry.alarms]
        print(f"day {day:2}:", *(f"{entry.verdict:15}" for entry in entries), *raised)
    paraaf.write_history_page(site, out / "history.html")
    print(f"Open {out / 'history.html'}, or run: paraaf serve {out / 'site.toml'}")


if __name__ == "__main__":
    main()
