"""The page and /docs in a real browser."""

import contextlib
import functools
import re
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect
from support.browser import chromium
from support.costs import model_of, part_way
from support.maps import ascii_map, point
from support.serving import running

NAME = "<img src=x onerror=alert(1)> Road"
ROADS = ascii_map(
    """
    A---B-------C---D
        |       |
        E-------F---G
    """,
    ways={
        "AB": {},
        "BC": {"name": NAME, "highway": "primary"},
        "CD": {},
        "BEFC": {"name": "São João"},
        "FG": {"name": "Blind Alley", "oneway": "yes"},
    },
)
NIGHT, EIGHT = "2027-03-02T03:00", "2027-03-02T08:00"
TRIP = "from={},{}&to={},{}".format(*point(ROADS, "A"), *point(ROADS, "D"))
CENTRE = part_way(ROADS, "B", "C", 0.5)
ROAD_PIXELS = "[...document.querySelectorAll('.roads canvas')].map((tile) => tile.toDataURL()).join()"


def jammed_at_eight(edges, hour):
    return edges.free_flow_s * (1 + 9 * (edges.name == NAME) * (hour % 24 == 8))


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="module")
def url(tmp_path_factory, live):
    path = tmp_path_factory.mktemp("page") / "model.roadclock"
    model_of(ROADS, jammed_at_eight).save(path)
    with running(path, "--live", live, "--feed-minutes", "5") as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@contextlib.contextmanager
def opened(browser, **device):
    """A page whose script errors fail its test. `outside` lists what it asks of other servers."""
    page, errors = browser.new_page(**device), []
    page.outside = []
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or page.outside.append(sent.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    with contextlib.closing(page):
        yield page
    assert not errors


@pytest.fixture
def page(browser):
    with opened(browser, viewport={"width": 1280, "height": 800}) as page:
        yield page


def visit(page, url, fields="", time=NIGHT):
    page.goto(f"{url}/#time={time}&{fields}")
    drawn(page, time)


def drawn(page, time, colour="speed"):
    expect(page.locator("#map")).to_have_attribute("data-showing", f"{time} {colour}")
    expect(page.locator(".roads canvas:not(.leaflet-tile-loaded)")).to_have_count(0)


def middle(page, part="#map", right=0, down=0):
    box = page.locator(part).bounding_box()
    return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down


def view(centre=CENTRE, zoom=17):
    return f"view={centre[0]},{centre[1]},{zoom}"


def test_two_clicks_give_a_route_that_the_url_keeps(page, url):
    visit(page, url, view())
    expect(page.locator("#message")).to_have_text("Click where you start.")
    page.mouse.click(*middle(page, right=-350, down=-60))
    page.mouse.click(*middle(page, right=350))
    expect(page.locator("#day-chart .curve")).to_be_visible()
    expect(page.locator("#limits-figure")).to_have_text("the same route")
    assert page.locator("path.link").bounding_box()["height"] > 55
    page.wait_for_url(f"**/#time={NIGHT}&from=*&to=*")
    figure = page.inner_text("#fastest-figure")
    page.reload()
    expect(page.locator("#fastest-figure")).to_have_text(figure)
    assert not page.outside


def test_the_time_is_typed_slid_and_played(page, url):
    visit(page, url, TRIP)
    expect(page.locator("#fastest-streets")).to_have_text(NAME)
    at_night = page.evaluate(ROAD_PIXELS)

    box = page.locator("#track").bounding_box()
    page.mouse.click(round(box["x"] + box["width"] * 32 / 168), box["y"] + 5)
    drawn(page, EIGHT)
    assert page.evaluate(ROAD_PIXELS) != at_night
    expect(page.locator("#fastest-figure")).to_have_text("2 min 00 s · 1.0 km")
    expect(page.locator("#limits-streets")).to_have_text(NAME)

    page.fill("#date", "2027-12-25")
    page.fill("#hour", "09:07")
    expect(page.locator("#time")).to_have_text("Sat 25 Dec 2027, 09:07")
    expect(page.locator("#day-title")).to_contain_text("Sat 25 Dec 2027")
    page.click("#play")
    page.wait_for_url(re.compile("time=2027-12-25T1"))


def test_a_double_click_only_zooms_and_back_undoes_a_drag(page, url):
    visit(page, url, f"{TRIP}&{view(zoom=15)}")
    before = page.input_value("#to")
    page.mouse.dblclick(*middle(page, down=30))
    page.wait_for_url("**,16")
    page.wait_for_timeout(400)
    assert page.input_value("#to") == before

    page.locator(".pin").last.hover()
    page.mouse.down()
    page.mouse.move(*middle(page, down=-60), steps=5)
    page.mouse.up()
    expect(page.locator("#fastest-figure")).to_contain_text("0.4 km")
    page.go_back()
    expect(page.locator("#fastest-figure")).to_contain_text("0.8 km")


def test_the_keyboard_places_pins(page, url):
    visit(page, url, view(zoom=16))
    page.fill("#from", "{}, {}".format(*point(ROADS, "A")))
    page.keyboard.press("Enter")
    page.locator("#map").press("Enter")
    expect(page.locator("#fastest-figure")).to_contain_text("0.4 km")


def test_a_street_is_found_and_its_week_follows_the_time(page, url):
    visit(page, url, "mode=street")
    page.fill("#street", "sao joao")
    page.keyboard.press("Enter")
    expect(page.locator("#street-name")).to_have_text("São João")
    expect(page.locator(".name", has_text=NAME)).to_have_count(1)

    visit(page, url, f"mode=street&{view()}")
    page.mouse.click(*middle(page, down=5))
    expect(page.locator("#street-name")).to_have_text(NAME)
    expect(page.locator("#week-chart .curve")).to_have_count(2)
    for part in ("#directions", ".leaflet-tooltip"):
        expect(page.locator(part)).to_contain_text("50 km/h")
    page.fill("#hour", "08:00")
    for part in ("#directions", ".leaflet-tooltip"):
        expect(page.locator(part)).to_contain_text(re.compile(r"\D5 km/h"))
    assert not page.locator("img[src=x]").count()


def test_a_road_that_no_route_can_take_says_so(page, url):
    visit(page, url, view(part_way(ROADS, "F", "G", 0.5)))
    page.mouse.move(*middle(page))
    expect(page.locator(".leaflet-tooltip")).to_have_text("Blind Alley · closed or cut off")


def test_a_first_click_in_the_sea_is_named_and_mended(page, url):
    page.goto(f"{url}/#time=noon&from=99,x&{view(zoom=14)}")
    expect(page.locator("#message")).to_have_text("Click where you start.")
    page.mouse.click(*middle(page, down=-300))
    expect(page.locator("#message")).to_contain_text("Pin A is too far")
    page.mouse.click(*middle(page))
    expect(page.locator("#message")).to_have_text("Now click where you want to go.")
    page.mouse.click(*middle(page, down=300))
    expect(page.locator("#message")).to_contain_text("Pin B is too far")


def test_the_isochrone_of_a_pin_and_a_link_of_an_earlier_release(page, url):
    page.goto(f"{url}/#time=tue-0830&{TRIP}")
    page.click("text=Reach")
    expect(page.locator("path.reach")).to_have_count(3)
    expect(page.locator("#time")).to_have_text(re.compile(r"Tue \d+ \w+ \d+, 08:30"))


def test_todays_traffic_shows_its_age_and_its_difference_from_the_usual(page, url, live):
    page.goto(f"{url}/#{view()}")
    expect(page.locator("#live")).to_have_text("Live: nothing recent")
    page.select_option("#colour", "today")
    expect(page.locator("#fast")).to_have_text("140%")
    usual = page.evaluate(ROAD_PIXELS)
    (live / "cut.csv").write_text("66,67,1")
    (live / "feed.csv").write_text("66,67,2\n67,66,2\n")
    expect(page.locator("#live")).to_have_text(
        "Live: 2 speeds, the latest under a minute ago. 1 file refused"
    )
    page.mouse.move(*middle(page))
    expect(page.locator(".leaflet-tooltip")).to_contain_text(re.compile(r"\D2 km/h, usually \d"))
    assert page.evaluate(ROAD_PIXELS) != usual
    for file in live.iterdir():
        file.unlink()


def test_a_hung_or_failed_request_shows(page, url):
    visit(page, url, TRIP)
    held = []
    page.route("**/departures/**", lambda route: held.append(route))
    page.fill("#date", "2027-03-03")
    expect(page.locator("#status")).to_contain_text("Waiting")
    expect(page.locator("#trip")).to_have_css("opacity", "0.25")
    held[0].abort()
    expect(page.locator("#trip")).to_be_hidden()
    expect(page.locator("#status")).to_contain_text("does not answer")
    page.unroute("**/departures/**")
    page.fill("#date", "2027-03-04")
    expect(page.locator("#day-title")).to_contain_text("Thu 4 Mar")
    expect(page.locator("#status")).to_be_hidden()


def test_a_retrain_a_restart_and_another_city_under_an_open_page(page, tmp_path):
    path = tmp_path / "model.roadclock"
    model_of(ROADS, lambda edges, hour: 20).save(path)
    with running(path) as server:
        visit(page, server.url, TRIP)
        expect(page.locator("#eta")).to_have_text("1 min")
        chart = page.inner_html("#day-chart")
        model_of(ROADS, lambda edges, hour: 200).save(path)
        expect(page.locator("#eta")).to_have_text("10 min")
        assert page.inner_html("#day-chart") != chart

    expect(page.locator("#status")).to_contain_text("does not answer")
    expect(page.locator("#map")).to_have_attribute("data-showing", "")
    page.fill("#date", "2027-03-07")
    with running(path, "--port", str(urlsplit(server.url).port)):
        drawn(page, "2027-03-07T03:00")
        model_of(ascii_map("A-B-C", ["ABC"], origin=(40.5, -8.6))).save(path)
        page.wait_for_url("**view=40.*")
        expect(page.locator("#message")).to_have_text("Click where you start.")
        expect(page.locator(".roads canvas[width='256']").first).to_be_in_viewport()


def test_background_tiles_come_only_when_asked(page, url, tmp_path):
    Image.new("RGB", (256, 256)).save(tmp_path / "tile.png")
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), files) as stand_in:
        threading.Thread(target=stand_in.serve_forever, args=[0.01], daemon=True).start()
        tile = page.request.get(f"http://127.0.0.1:{stand_in.server_port}/tile.png")
        stand_in.shutdown()
    page.route("https://tile.openstreetmap.org/**", lambda route: route.fulfill(response=tile))
    visit(page, url)
    assert not page.outside
    page.check("#tiles")
    expect(page.locator(".background img").first).to_have_js_property("naturalWidth", 256)


def test_taps_on_a_phone_leave_both_pins_in_sight(browser, url):
    with opened(browser, viewport={"width": 375, "height": 667}, has_touch=True, is_mobile=True) as page:
        visit(page, url, view(zoom=16))
        before = page.locator("#map").bounding_box()
        for count, place in enumerate([(-140, -120), (140, 110)], 1):
            page.touchscreen.tap(*middle(page, "#map", *place))
            expect(page.locator(".pin")).to_have_count(count)
        for part in ("#eta", "#slider", "#colour", ".pin >> nth=0", ".pin >> nth=1"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        assert page.locator("#map").bounding_box() == before and before["height"] > 280

        for button in ("#example", "#whole"):
            visit(page, url, f"{TRIP}&{view(zoom=19)}")
            expect(page.locator(".pin").first).not_to_be_in_viewport()
            page.tap(button)
            expect(page.locator(".pin").first).to_be_in_viewport(ratio=1)


def test_the_api_docs_show_the_reply_to_the_last_request(page, url):
    page.goto(f"{url}/docs")
    page.click("summary:has-text('/route/')")
    steps, reply, status = (
        page.locator(f"details[open] {part}") for part in ("[name=steps]", "pre", "output")
    )
    held = []
    page.route("**/*steps=true", lambda route: held.append(route))
    for value in ("true", "maybe"):
        steps.fill(value)
        steps.press("Enter")
    expect(status).to_contain_text("HTTP 400")
    held[0].continue_()
    expect(reply).to_contain_text("Cannot read steps=maybe")
    expect(reply).to_be_in_viewport(ratio=1)
    assert reply.evaluate("(box) => box.scrollWidth <= box.clientWidth")

    page.route("**/route/**", lambda route: route.abort())
    steps.press("Enter")
    expect(status).to_have_text("The server does not answer.")
    expect(reply).to_be_hidden()
    assert not page.outside
