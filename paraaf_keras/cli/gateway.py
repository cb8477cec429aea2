"""The commands that run on site."""

import logging
import signal
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from paraaf_keras.cli.options import json_option
from paraaf_keras.cli.printing import print_json, print_table, say
from paraaf_keras.errors import require_extra

if TYPE_CHECKING:
    from paraaf_keras.gateway.results import Alarm, Entry, Json

site_argument = click.argument("site_file", metavar="SITE.toml", type=Path)


@click.command()
@site_argument
@click.option("--once", is_flag=True, help="Work off the records that are there, and exit.")
@json_option
def monitor(site_file: Path, once: bool, as_json: bool) -> None:
    """Judge each new record in a site's inbox, and raise alarms."""
    from paraaf_keras.gateway import monitor as gateway
    from paraaf_keras.gateway.site import load_site

    _log_to_standard_error()
    on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as on Ctrl+C
    unusable = False
    try:
        with closing(gateway.monitor(load_site(site_file), once=once)) as entries:
            for entry in entries:
                _print_entry(entry, as_json)
                unusable |= entry.error is not None
    except KeyboardInterrupt:
        if once:
            raise
        say("Stopped.")
    finally:
        signal.signal(signal.SIGTERM, on_termination)
    if once and unusable:
        raise SystemExit(2)


@click.command()
@site_argument
@click.option("--from", "start", metavar="DATE", help="The first day, as 2026-03-01, in UTC.")
@click.option("--to", "end", metavar="DATE", help="The last day.")
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="List only the newest N records.")
@click.option("--alarms", "show_alarms", is_flag=True, help="List the alarms instead of the verdicts.")
@click.option("--tracks", "show_tracks", is_flag=True, help="List each damage, with its size over time.")
@click.option("--events", "show_events", is_flag=True, help="List earthquakes and blows, and what followed.")
@click.option("--html", type=Path, metavar="FILE", help="Write the page, which prints as a report on the period.")
@click.option("--modes", type=Path, metavar="MODES.csv", help="Write the modes that are fit for a baseline.")
@click.option("--all", "everything", is_flag=True, help="With --modes: also those of records that showed damage.")
@click.option("--clear", type=int, metavar="ALARM", help="Clear the open alarm with this number.")
@click.option("--note", default="", help="With --clear: who looked, and what they found.")
@json_option
def history(
    site_file: Path,
    start: str | None,
    end: str | None,
    last: int | None,
    show_alarms: bool,
    show_tracks: bool,
    show_events: bool,
    html: Path | None,
    modes: Path | None,
    everything: bool,
    clear: int | None,
    note: str,
    as_json: bool,
) -> None:
    """List a site's verdicts, alarms, damages or events, write its page or its modes, or clear an alarm."""
    from paraaf_keras.gateway import history as stored
    from paraaf_keras.gateway.alarms import clear_alarm, list_alarms
    from paraaf_keras.gateway.site import load_site

    site, period = load_site(site_file), {"start": start, "end": end}
    if clear is not None:
        _print_alarms([clear_alarm(site, clear, note)], as_json)
    elif show_alarms:
        _print_alarms(list_alarms(site, **period), as_json)
    elif show_tracks:
        _print_tracks(stored.list_tracks(site, **period), as_json)
    elif show_events:
        _print_events(stored.list_events(site, **period), as_json)
    elif as_json or not (html or modes):
        for entry in stored.read_history(site, last, **period):
            _print_entry(entry, as_json)
    if modes:
        written, left_out = stored.write_history_modes(site, modes, everything=everything, **period)
        why = "no modes" if everything else "no modes, or may not be healthy (--all takes those too)"
        say(f"Wrote {modes}: {written} records." + f" Left out {left_out} that have {why}." * bool(left_out))
    if html:
        stored.write_history_page(site, html, **period)
        say(f"Wrote {html}")
    say(stored.summary(site))


@click.command()
@site_argument
@click.option("--host", default="127.0.0.1", help="Any address but loopback needs a token (PARAAF_TOKEN).")
@click.option("--port", type=click.IntRange(0, 65535), default=8000)
def serve(site_file: Path, host: str, port: int) -> None:
    """Show a site's page live, and judge modes and records over HTTP."""
    require_extra("gateway", "fastapi", "uvicorn", "python_multipart")
    from paraaf_keras.gateway import server
    from paraaf_keras.gateway.site import load_site

    _log_to_standard_error()
    with suppress(KeyboardInterrupt):
        server.serve(load_site(site_file), host, port)


def _log_to_standard_error() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("paraaf_keras.gateway").setLevel(logging.INFO)


def _print_entry(entry: "Entry", as_json: bool) -> None:
    if as_json:
        print_json(entry.to_json())
    else:
        click.echo(f"{entry.time}  {entry.record}  {entry.verdict:15}  {entry.reason}")


def _print_alarms(alarms: Iterable["Alarm"], as_json: bool) -> None:
    if as_json:
        for alarm in alarms:
            print_json(alarm.to_json())
    else:
        rows = ((each.number, each.kind, each.raised, each.cleared or "OPEN", each.reason) for each in alarms)
        print_table(("alarm", "kind", "raised", "cleared", "reason"), rows)


def _print_tracks(tracks: Iterable["Json"], as_json: bool) -> None:
    from paraaf_keras.reports.history_words import how_much, minute, where

    for track in tracks:
        if as_json:
            print_json(track)
        else:
            click.echo(f"Damage {track['track']}: {where(track)}, first seen {minute(track['first_seen'])}")
            for size in track["sizes"]:
                click.echo(f"  {size['time']}  {how_much(size)}, from {size['records']} records")


def _print_events(events: Iterable["Json"], as_json: bool) -> None:
    if as_json:
        for event in events:
            print_json(event)
    else:
        rows = ((each["time"], f"{each['peak']:.3g}", each["channel"], each["reason"]) for each in events)
        print_table(("time", "peak (m/s²)", "channel", "outcome"), rows)
