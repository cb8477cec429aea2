import shlex
import time

import pytest
from playwright.sync_api import expect, sync_playwright

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.clock import Period, timestamp
from paraaf_keras.gateway.history import write_history_page
from paraaf_keras.gateway.report import history_page
from paraaf_keras.reports.history_charts import TimeAxis
from paraaf_keras.signals.files import write_record

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=document.title='run'>"
PHONE = {"width": 390, "height": 700}
WAIT = {"timeout": 60_000}


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


def open_saved(folder, browser):
    write_history_page(folder.site, path := folder.path / "page.html")
    page, requests = browser.new_page(viewport=PHONE), []
    page.on("request", lambda request: requests.append(request.url))
    page.clock.install()
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    return page


@pytest.mark.parametrize(
    ("verdicts", "hours", "state"),
    [
        ([], 0, "no_records"),
        (["damaged", "no_damage_found", "no_damage_found"], 0, "no_damage_found"),
        (["damaged", "no_damage_found"], 0, "unconfirmed"),
        (["damaged", "cannot_tell", "no_damage_found"], 0, "unconfirmed"),
        (["no_damage_found", "cannot_tell"], 0, "unclear"),
        (["no_damage_found"], 37, "overdue"),
    ],
)
def test_the_state_is_green_only_on_a_recent_clean_record(bare, entry, verdicts, hours, state):
    with bare.store(create=True) as store:
        for number, verdict in enumerate(verdicts):
            store.add(entry(number, verdict, time=timestamp(time.time() - 3600 * hours), channels=["A1"]))
    page = history_page(bare.site)
    assert (bare.state(), 'id="state" class="green"' in page) == (state, state == "no_damage_found")
    assert ("✓" in page) == (state not in ("no_records", "overdue"))
    assert (str(bare.inbox) in page) == (state == "no_records")


def test_the_page_cannot_overwrite_the_store(bare):
    with pytest.raises(InputError, match="own files"):
        write_history_page(bare.site, bare.site.store)


@pytest.mark.parametrize("seconds", [1, 50, 7e3, 9e4, 1e6, 2e7, 3e8, 1.7e9])
def test_the_time_axis_is_true_and_has_a_few_ticks(seconds):
    start, third, end = (timestamp(1.75e9 - round(seconds * share)) for share in (1, 2 / 3, 0))
    axis = TimeAxis(start, end)
    assert 1 <= len(axis.ticks) <= 6
    assert seconds < 50 or (axis(third) - axis(start)) / (axis(end) - axis(start)) == pytest.approx(1 / 3, abs=0.01)


def test_a_report_tells_of_its_period_alone_and_of_a_later_alarm(folder):
    folder.configure(parts=["model"])
    for day, loss in zip((30, 29, 20, 19, 18, 17, 10, 9, 8), [0] * 2 + [0.2] * 4 + [0.3] * 3, strict=True):
        folder.drop(hours_ago=24 * day, loss={2: loss})
    folder.run()
    before, during = (history_page(folder.site, Period(end=timestamp(time.time() - 86400 * day))) for day in (28.5, 12))
    assert "<h2>No damage found" in before
    assert 'id="state" class="grey"' in before
    assert "After this period" in before
    assert "<h2>Alarm: damage found" in during
    assert "6 records: 2 no damage found, 4 damaged" in during
    assert "No records from" in during
    assert ("has grown" in during, "has grown" in history_page(folder.site)) == (False, True)


def test_the_saved_page_is_complete_on_a_phone_and_keeps_names_as_text(folder, simulate, browser, paraaf):
    folder.configure(f'name = "{MARKUP}"')
    for hours in range(12, 0, -1):
        folder.drop(loss={2: 0.25 * (hours < 6)}, hours_ago=hours, celsius=float(hours))
    record = simulate(99, loss={2: 0.25})
    record.samples[:, 3] = 0
    write_record(folder.inbox / f"{MARKUP}.npz", record)
    folder.run()
    page = open_saved(folder, browser)
    expect(page.locator("#state h2")).to_have_text("Alarm: damage found")
    expect(page.locator("#state h2")).to_be_in_viewport()
    expect(page.locator("#findings")).to_contain_text("storey 2")
    expect(page.locator("#sensors .red")).to_have_text("✗ F4: dead")
    for chart in ("structure", "sizes", "frequencies", "temperatures", "scores", "coverage"):
        expect(page.locator(f"#{chart} svg").first).to_be_visible()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#records")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0

    page.locator("#older > summary").click()
    page.locator("#older .record summary").last.click()
    expect(page.locator("#older .record table").last).to_contain_text("Hz", use_inner_text=True)
    right_ends = page.locator(".verdict, .plot, td").evaluate_all(
        "all => all.map(it => it.getBoundingClientRect().right)"
    )
    assert max(*right_ends, page.evaluate("document.documentElement.scrollWidth")) <= PHONE["width"]
    assert paraaf(*shlex.split(page.locator("#alarms code").inner_text())[1:]).exit_code == 0
    assert folder.alarms()[0].note.startswith("who looked")


def test_a_saved_page_does_not_stay_green(folder, browser):
    folder.drop()
    folder.run()
    page = open_saved(folder, browser)
    expect(page.locator("#state.green")).to_be_visible()
    page.clock.fast_forward("37:00:00")
    expect(page.locator("#state.grey h2")).to_have_text("Out of date")
    assert page.title().startswith("Out of date")


def test_the_live_page_keeps_its_readers_place_and_says_when_the_gateway_is_gone(folder, browser, start, entry):
    folder.configure('[http]\ntoken = "a-long-secret"')
    process = start("serve", folder.file, "--port", 0)
    address = process.stderr.readline().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    signed_in = browser.new_context(viewport=PHONE, http_credentials={"username": "owner", "password": "a-long-secret"})
    page = signed_in.new_page()
    page.clock.install()
    page.goto(address)
    expect(page.locator("#state h2")).to_have_text("No records yet")
    expect(page.locator("#offline")).to_be_hidden()

    folder.drop("first.npz", hours_ago=30)
    folder.run()
    page.clock.fast_forward(10_000)
    expect(page.locator("#state h2")).to_have_text("No damage found", **WAIT)
    page.locator("#missed li").last.select_text()
    page.locator("#records a.record").evaluate("it => it.focus({ preventScroll: true })")
    place = "[missed.getBoundingClientRect().top, `${getSelection()}`, document.activeElement.id]"
    before = page.evaluate(place)
    with folder.store() as store:
        store.add(entry(0, channels=["F1", "F2", "F3", "F4"], reason=folder.entries()[0].reason))
    page.clock.fast_forward(10_000)
    expect(page.locator("#records a.record")).to_have_count(2, **WAIT)
    assert page.evaluate(place) == [pytest.approx(before[0], abs=30), *before[1:]]
    assert all(before)

    with folder.store() as store, store.transaction():
        for number in range(1, 60):
            store.add(entry(number))
    other = signed_in.new_page()
    other.goto(address)
    for link in ("All 61 records", "Older", "first.npz"):
        other.get_by_text(link).first.click()
    expect(other.locator("table")).to_contain_text("F4")
    other.close()

    process.terminate()
    process.wait()
    page.clock.fast_forward(10_000)
    expect(page.locator("#offline")).to_be_in_viewport(**WAIT)
    assert page.title().startswith("No contact")
