import pytest
from support.costs import model_of
from support.serving import Local

from roadclock.pipeline.server.access import AccessPolicy

FROM_A_SITE = {"origin": "https://app.example", "sec-fetch-site": "cross-site", "sec-fetch-dest": "empty"}


@pytest.mark.parametrize("host", ["localhost:5000", "LOCALHOST", "127.0.0.1:5000", "[::1]:5000"])
def test_this_machines_names_are_served(village, host):
    assert village.get("/health", headers={"host": host}).is_success


@pytest.mark.parametrize("host", ["maps.example:5000", "localhost.example", "127.0.0.1.example"])
@pytest.mark.parametrize("url", ["/page/roads", "/nearest/v1/car/-8.62,41.16"])
def test_another_name_for_this_machine_is_refused(village, host, url):
    response = village.get(url, headers={"host": host})
    assert response.status_code == 403 and "--allow-host" in response.json()["message"]


def test_another_sites_page_gets_nothing(village):
    for headers in (FROM_A_SITE, {"sec-fetch-site": "same-site", "sec-fetch-dest": "image"}):
        response = village.get("/nearest/v1/car/-8.62,41.16", headers=headers)
        assert response.status_code == 403 and "access-control-allow-origin" not in response.headers
    assert "frame-ancestors 'none'" in village.get("/").headers["content-security-policy"]


def test_a_link_on_another_site_opens(village):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    assert village.get("/", headers=link).is_success
    assert village.get("/nearest/v1/car/-8.62,41.16", headers=link | {"sec-fetch-user": "?1"}).is_success
    assert village.get("/nearest/v1/car/-8.62,41.16", headers=link).status_code == 403


def test_named_hosts_and_origins_are_let_in(village_roads, tmp_path):
    access = AccessPolicy(frozenset({"maps.example"}), frozenset({"https://app.example"}))
    server = Local(model_of(village_roads), tmp_path, access)
    for method, url in (("GET", "/health"), ("GET", "/route/v1/car/x"), ("OPTIONS", "/route/v1/car/x")):
        response = server.get(url, method=method, headers=FROM_A_SITE | {"host": "maps.example"})
        assert response.headers["access-control-allow-origin"] == "https://app.example"
    assert server.get("/health", headers=FROM_A_SITE | {"origin": "https://other.example"}).status_code == 403


def test_only_reading_is_allowed(village):
    assert village.get("/route/v1/car/x", method="PUT").status_code == 405
    assert village.get("/health", method="POST").status_code == 405
    assert village.get("/health", method="HEAD").is_success
