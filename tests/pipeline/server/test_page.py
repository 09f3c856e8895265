"""The page in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.costs import model_of
from support.maps import ascii_map, point
from support.serving import running

NAME = "<img src=x onerror=alert(1)> Road"
ROADS = ascii_map(
    """
    A---B-------C---D
        |       |
        E-------F
    """,
    ways={"AB": {}, "BC": {"name": NAME, "highway": "primary"}, "CD": {}, "BEFC": {"name": "Low Road"}},
)
TRIP = "from={},{}&to={},{}".format(*point(ROADS, "A"), *point(ROADS, "D"))
UNDRAWN = ".roads canvas:not(.leaflet-tile-loaded)"
ROAD_PIXELS = "[...document.querySelectorAll('.roads canvas')].map((tile) => tile.toDataURL()).join()"


def jammed_at_eight(edges, hour):
    return edges.free_flow_s * (1 + 9 * (edges.name == NAME) * (hour % 24 == 8))


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "model.roadclock"
    model_of(ROADS, jammed_at_eight).save(path)
    with running(path) as server:
        yield server.url


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not on the path")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, url):
    """A page whose script errors fail its test. Requests to other servers only go into `outside`."""
    page, errors = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.outside = []

    def stand_in(route):
        page.outside.append(route.request.url)
        route.fulfill(status=204)

    page.route(lambda address: not address.startswith(url), stand_in)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    yield page
    page.close()
    assert not errors


def test_two_clicks_give_a_route_that_the_url_keeps(page, url):
    page.goto(f"{url}/#time=tue-0300")
    expect(page.locator("#message")).to_have_text("Click where you start.")
    page.mouse.click(500, 340)
    page.mouse.click(1100, 340)
    expect(page.locator("#chart .eta")).to_be_visible()
    expect(page.locator("#limits-figure")).to_have_text("the same route")
    page.wait_for_url("**/#time=tue-0300&from=*&to=*")
    figure = page.inner_text("#fastest-figure")
    page.reload()
    expect(page.locator("#fastest-figure")).to_have_text(figure)
    expect(page.locator(".leaflet-control-attribution")).to_contain_text("OpenStreetMap")
    assert not page.outside


def test_the_slider_recolours_the_roads_and_moves_the_route(page, url):
    page.goto(f"{url}/#time=tue-0300&{TRIP}")
    expect(page.locator("#fastest-streets")).to_have_text(NAME)
    expect(page.locator("#map")).to_have_attribute("data-showing", "Tue 03:00 speed")
    expect(page.locator(UNDRAWN)).to_have_count(0)
    at_night = page.evaluate(ROAD_PIXELS)

    page.fill("#slider", str(32 * 60))
    expect(page.locator("#map")).to_have_attribute("data-showing", "Tue 08:00 speed")
    assert page.evaluate(ROAD_PIXELS) != at_night
    expect(page.locator("#fastest-streets")).to_have_text("Low Road")
    expect(page.locator("#fastest-figure")).to_have_text("2 min 00 s · 1.0 km")
    expect(page.locator("#limits-streets")).to_have_text(NAME)
    expect(page.locator("#limits-figure")).to_contain_text("+")


def test_a_pin_is_dragged(page, url):
    page.goto(f"{url}/#time=tue-0300&{TRIP}")
    expect(page.locator("#fastest-figure")).to_contain_text("0.8 km")
    start, end = (page.locator(".pin").nth(i).bounding_box() for i in range(2))
    page.locator(".pin").first.hover()
    page.mouse.down()
    page.mouse.move((start["x"] + end["x"]) / 2 + 14, start["y"] + 14, steps=5)
    page.mouse.up()
    expect(page.locator("#fastest-figure")).to_contain_text("0.4 km")


def test_a_street_name_stays_text_under_the_pointer(page, url):
    lat, lon = point(ROADS, "B")
    page.goto(f"{url}/#time=tue-0300&view={lat},{lon + 0.002},17")
    expect(page.locator("#map")).to_have_attribute("data-showing", "Tue 03:00 speed")
    expect(page.locator(UNDRAWN)).to_have_count(0)
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["width"] / 2, box["height"] / 2)
    expect(page.locator(".leaflet-tooltip")).to_contain_text(NAME)
    assert not page.locator("img[src=x]").count()


def test_a_pin_far_from_the_roads_and_a_mangled_url(page, url):
    page.goto(f"{url}/#time=noon&from=41.3,-8.62&to=41.16,-8.62&view=x")
    expect(page.locator("#message")).to_contain_text("too far from the roads")


def test_background_tiles_only_when_asked(page, url):
    page.goto(url)
    page.click("#example")
    expect(page.locator("#eta")).to_be_visible()
    assert not page.outside
    with page.expect_request("https://tile.openstreetmap.org/**"):
        page.check("#tiles")


def test_a_phone_shows_it_all(page, url):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{url}/#{TRIP}")
    for part in ("#eta", "#slider", "#colour", ".pin >> nth=0", ".pin >> nth=1"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.locator("#map").bounding_box()["height"] > 240


def test_the_api_docs_work_offline(page, url):
    page.goto(f"{url}/docs")
    page.click("summary:has-text('/route/')")
    page.fill("details[open] input[name=steps]", "true")
    page.click("details[open] button")
    expect(page.locator("details[open] pre")).to_contain_text('"maneuver"')
    assert not page.outside
