import pytest
from playwright.sync_api import expect, sync_playwright

from paraaf_keras.errors import InputError
from paraaf_keras.gateway.events import timestamp
from paraaf_keras.gateway.history import history_page, summarise, write_history_page
from paraaf_keras.signals.files import write_record

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=document.title='run'>"


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.mark.parametrize(
    ("verdicts", "age", "state"),
    [
        ([], 0, "no_records"),
        (["damaged", "no_damage_found", "no_damage_found"], 0, "no_damage_found"),
        (["damaged", "no_damage_found"], 0, "unconfirmed"),
        (["no_damage_found", "cannot_tell"], 0, "unclear"),
        (["no_damage_found"], 1e6, "overdue"),
    ],
)
def test_the_state_is_green_only_on_a_recent_clean_record(bare, entry, verdicts, age, state):
    with bare.store(create=True) as store:
        for number, verdict in enumerate(verdicts):
            store.add(entry(number, verdict, judged=timestamp(age or None)))
    assert summarise(bare.site).state.key == state


def test_the_page_cannot_overwrite_the_store(bare):
    with pytest.raises(InputError, match="own files"):
        write_history_page(bare.site, bare.site.store)


def test_the_saved_page_is_complete_offline_and_keeps_names_as_text(folder, simulate, browser):
    folder.configure(f'name = "{MARKUP}"')
    for _ in range(4):
        folder.drop(loss={2: 0.25})
    record = simulate(9)
    record.samples[:, 3] = 0
    write_record(folder.inbox / f"{MARKUP}.npz", record)
    folder.run()
    write_history_page(folder.site, path := folder.path / "page.html")

    page, requests = browser.new_page(viewport={"width": 380, "height": 700}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    expect(page.locator("#state h2")).to_have_text("Alarm: damage found")
    expect(page.locator("#state h2")).to_be_in_viewport()
    expect(page.locator("#findings")).to_contain_text("Element 2, storey 2")
    expect(page.locator("#sensors .red")).to_have_text("✗ F4: dead")
    for chart in ("structure", "frequencies", "scores"):
        expect(page.locator(f"#{chart} svg")).to_be_visible()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#records")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_live_page_follows_the_store_and_says_when_the_gateway_is_gone(folder, browser, start):
    folder.configure('[http]\ntoken = "a-long-secret"')
    process = start("serve", folder.file, "--port", 0)
    address = process.stderr.readline().split()[-1]
    assert address.startswith("http://127.0.0.1:")
    page = browser.new_page(http_credentials={"username": "owner", "password": "a-long-secret"})
    page.clock.install()
    page.goto(address)
    expect(page.locator("#state h2")).to_have_text("No records yet")
    expect(page.locator("#offline")).to_be_hidden()

    folder.drop()
    folder.run()
    page.clock.fast_forward(10_000)
    expect(page.locator("#state h2")).to_have_text("No damage found", timeout=25_000)
    process.terminate()
    process.wait()
    page.clock.fast_forward(10_000)
    expect(page.locator("#offline")).to_be_visible(timeout=25_000)


def test_damage_that_grows_after_the_alarm_is_shown_too(folder):
    for losses, shown in (([0.2] * 5, False), ([0.45], True)):
        for loss in losses:
            folder.drop(loss={2: loss})
        folder.run()
        assert ("also show" in history_page(summarise(folder.site))) == shown
