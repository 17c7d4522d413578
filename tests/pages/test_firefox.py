"""Each page in the system's Firefox, which Playwright cannot drive."""

import base64
import shutil
import socket

import pytest
from gateway_rig import until
from machines import housing, xy
from pages.cases import fan_options, saved
from pages.plant import busy_plant
from pages.test_evaluation import MIXED, study_of

from edgerotor.cli import main
from edgerotor_training.evaluation.report import write_report

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("Firefox is absent")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = tmp_path_factory.mktemp("firefox")
    driver = Marionette(
        bin=program,
        port=port,
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder),
        app_args=["-remote-allow-system-access"],
    )
    try:
        driver.start_session()
        driver.timeout.implicit = 60
        driver.set_window_rect(width=1200, height=800)
        yield driver
    finally:
        driver.cleanup()


def check(firefox, address, figure, words):
    """The figure is drawn to fit a wide and a narrow window, and the page prints."""
    firefox.navigate(address)
    for width in (1100, 390):
        with firefox.using_context("chrome"):  # the window itself goes no narrower than 500
            firefox.execute_script(f"gBrowser.selectedBrowser.style.maxWidth = '{width}px'")
        until(lambda width=width: firefox.execute_script("return innerWidth") == width)
        firefox.execute_script(
            "arguments[0].scrollIntoView()", [firefox.find_element("id", figure)]
        )
        fitted = firefox.find_element("id", figure).get_property("clientWidth")
        firefox.find_element("css selector", f"#{figure} .main-svg[width='{fitted}']")
    assert words in firefox.find_element("tag name", "body").text
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")
    assert base64.b64decode(firefox._send_message("WebDriver:Print", {}, "value"))[:4] == b"%PDF"


def test_a_diagnosis(firefox, tmp_path):
    file, page = saved(tmp_path / "a.wav", xy({2: 40j})), tmp_path / "r.html"
    assert main(["diagnose", file, *fan_options(tmp_path), "--report", str(page)]) == 0
    check(firefox, page.as_uri(), "file1-0-vector2", "Outside the baseline's green region")


def test_a_trend(firefox, tmp_path):
    files = [saved(tmp_path / f"2026-03-0{day}.wav", housing(day)) for day in (1, 2, 3)]
    assert main(["trend", *files, "--report", str(tmp_path / "r.html")]) == 0
    check(firefox, (tmp_path / "r.html").as_uri(), "channel0-level", "at that rate it reaches")


def test_an_evaluation(firefox, tmp_path):
    write_report(tmp_path / "r.html", study_of(MIXED), "runs")
    check(firefox, (tmp_path / "r.html").as_uri(), "confusion0-0", "8 right")


def test_the_status_page(firefox, tmp_path):
    with busy_plant(tmp_path) as service:
        check(firefox, service.web.url, "trends-level", "Fault, stopped")
