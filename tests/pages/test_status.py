"""The gateway's status page, in a browser."""

import gzip
from datetime import UTC, datetime
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from browsing import DESK, MARKUP, PHONE, check_legible, check_printed, drawn, traces, visiting
from gateway.support import CRACK
from pages.plant import after_a_stop, alarm, busy_plant
from playwright.sync_api import expect

import edgerotor
from edgerotor.report.plot import plotly_script

TOKEN = "correct-horse-battery"
CARDS = {
    "pump": "Fault",
    "turbine": "Fault, stopped",
    "fan": "Awaiting confirmation",
    "gearbox": "Sensor fault",
    "mill": "No data",
    "blower": "Healthy",
}

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with busy_plant(tmp_path_factory.mktemp("plant")) as running:
        yield running


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    with after_a_stop(tmp_path_factory.mktemp("stop")) as running:
        yield running


def choose(page, name):
    page.locator("nav a", has_text=name).click()
    expect(page.locator("#name")).to_have_text(name)


@pytest.mark.parametrize("viewport", [DESK, PHONE], ids=["desk", "phone"])
def test_every_machine_is_on_the_first_screen_and_a_fault_says_why(browser, service, viewport):
    with visiting(browser, service.web.url, viewport) as page:
        expect(page.locator("nav .state")).to_have_text([*CARDS.values()])
        last = page.locator("nav a").last.bounding_box()
        assert last["y"] + last["height"] < viewport["height"]
        assert page.title().startswith("Fault: pump")
        assert "a crack about 220 mm" in page.inner_text("nav .fault >> nth=1")
        expect(page.locator("#blocks dt:not(:empty)")).to_have_text(
            ["Status", "Since", "Why", "Next"]
        )
        assert "simulated signal" in page.inner_text("#latest")
        assert max(traces(drawn(page, "#present-spectrum"))["now"]["y"]) > 1
        assert traces(drawn(page, "#trends-phase")).keys() >= {"1X", "2X", "3X"}
        check_legible(page)
        assert viewport is PHONE or check_printed(page) >= 8


@pytest.mark.parametrize("viewport", [DESK, PHONE], ids=["desk", "phone"])
def test_the_latest_stop_has_bode_polar_and_cascade_plots(browser, stopped, viewport):
    with visiting(browser, stopped.web.url, viewport) as page:
        expect(page.locator("#run-title")).to_contain_text("The latest stop")
        assert traces(drawn(page, "#run-bode")).keys() >= {"1X", "2X", "3X"}
        assert "1X" in traces(drawn(page, "#run-polar1"))
        drawn(page, "#run-cascade")
        expect(page.locator("#run-cascade")).to_contain_text("um p-p")
        check_legible(page)
        assert viewport is PHONE or check_printed(page) >= 5


def test_channels_ranges_units_and_captures(browser, service, tmp_path):
    with visiting(browser, service.web.url, PHONE, timezone_id="Asia/Tokyo") as page:
        with page.expect_download() as download:
            page.get_by_text("Download the signal").first.click()
        download.value.save_as(tmp_path / "capture.wav")
        assert edgerotor.diagnose(tmp_path / "capture.wav", "three-span").verdict == CRACK
        expect(page.locator("#about-trends")).to_contain_text("Asia/Tokyo")
        with page.expect_response("**/plots/year*") as answer:
            page.select_option("#range", "year")
        assert "Fault: a crack about 220" in answer.value.text()
        choose(page, "blower")
        expect(page.locator("#levels")).to_contain_text("um p-p (assumed)")
        choose(page, "gearbox")
        drawn(page, "#present-bad")
        expect(page.locator("#channel option")).to_have_count(12)
        page.select_option("#channel", MARKUP)
        expect(page.locator("#present-spectrum strong")).to_have_text(f"Spectrum of {MARKUP}")
        check_legible(page)


def test_plotlys_script_travels_packed_and_once(service):
    address, headers = f"{service.web.url}plotly.js", {"Accept-Encoding": "gzip"}
    with urlopen(Request(address, headers=headers)) as answer:
        assert gzip.decompress(answer.read()).decode() == plotly_script()
        headers["If-None-Match"] = answer.headers["ETag"]
    with pytest.raises(HTTPError, match="304") as unchanged:
        urlopen(Request(address, headers=headers))
    unchanged.value.close()


def test_older_alarms_stay_reachable_behind_sensor_faults(browser, service):
    for condition, label in [("warning", "unbalance"), *[("sensor_fault", "")] * 25]:
        for raised in (True, False):
            service.recorder.add(
                "mill", "alarm", alarm(datetime.now(UTC), condition, label, raised)
            )
    with visiting(browser, service.web.url, PHONE) as page:
        choose(page, "mill")
        expect(page.locator("#alarms-machine")).to_contain_text("Warning: unbalance")
        for _ in range(2):
            with page.expect_response("**/alarms/signal?skip=*"):
                page.get_by_role("button", name="Older").click()
            page.get_by_role("button", name="Newer").wait_for()
        expect(page.locator("#alarms-signal p")).to_have_count(5)
        check_legible(page)


def test_a_refused_token_is_no_outage_and_an_outage_keeps_its_alarms_in_view(browser, tmp_path):
    with busy_plant(tmp_path, TOKEN) as service:
        page = browser.new_page(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        page.goto(service.web.url)
        expect(page.locator("nav .state")).to_have_count(len(CARDS))
        page.set_extra_http_headers({"Authorization": "Bearer an-earlier-token"})
        expect(page.locator("#stale")).to_contain_text("refuses this page's token")
    expect(page.locator("#stale")).to_contain_text("does not answer. What is shown is from")
    assert "seconds ago" in page.inner_text("#stale")
    states = page.locator("nav .state").all_inner_texts()
    assert (states[0], states[-1]) == ("Fault", "Not known")
    assert page.title().startswith("Out of date · Fault: pump")
    page.close()
