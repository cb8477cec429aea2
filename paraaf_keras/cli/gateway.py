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
    from paraaf_keras.gateway.events import Alarm, Entry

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
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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
    if once and unusable:
        raise SystemExit(2)


@click.command()
@site_argument
@click.option("--html", type=Path, metavar="FILE", help="Write the status page. With --json, list the verdicts too.")
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="List only the newest N records.")
@click.option("--alarms", "show_alarms", is_flag=True, help="List the alarms instead of the verdicts.")
@click.option("--clear", type=int, metavar="ALARM", help="Clear the open alarm with this number.")
@click.option("--note", default="", help="With --clear: who looked, and what they found.")
@json_option
def history(
    site_file: Path, html: Path | None, last: int | None, show_alarms: bool, clear: int | None, note: str, as_json: bool
) -> None:
    """List a site's verdicts or alarms, write its page, or clear an alarm."""
    from paraaf_keras.gateway.alarms import clear_alarm, list_alarms
    from paraaf_keras.gateway.history import read_history, summarise, write_history_page
    from paraaf_keras.gateway.site import load_site

    site = load_site(site_file)
    if clear is not None:
        _print_alarms([clear_alarm(site, clear, note)], as_json)
    elif show_alarms:
        _print_alarms(list_alarms(site), as_json)
    elif as_json or not html:
        for entry in read_history(site, last):
            _print_entry(entry, as_json)
    if html:
        write_history_page(site, html)
        say(f"Wrote {html}")
    summary = summarise(site, plotted=5)
    say(f"Now: {summary.state.headline}.")
    for alarm in summary.open_alarms:
        say(f"Open alarm {alarm['number']} ({alarm['kind']}): {alarm['reason']}")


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
