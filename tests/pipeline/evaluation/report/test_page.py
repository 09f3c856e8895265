import base64
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pandas as pd
import pytest
from support.browser import chromium
from support.lanes import records, slowed, trace
from support.town import trained_town

from roadclock.data.errors import InputError
from roadclock.data.trips import chunks
from roadclock.pipeline import evaluate
from roadclock.pipeline.evaluation.report import charts
from roadclock.pipeline.evaluation.report.maps import ReportMaps
from roadclock.pipeline.simulate.trips import simulate


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_every_picture_itself(tmp_path):
    model, path = trained_town(), tmp_path / "report.html"
    trips = simulate(model.network, trips=450, kind="traces", start="2027-02-25 00:00", days=7)
    found = evaluate(model, trips, against=model, report=path)
    page = Page(path)
    assert len(page.images) == 12 and not page.tags & {"script", "link", "a", "iframe"}
    for source in page.images.values():
        content = base64.b64decode(re.fullmatch(r"data:image/[\w+]+;base64,(.+)", source)[1])
        assert content.startswith((b"<?xml", b"RIFF"))
    for text in (f"{found.mae_s:.1f} s", f"{found.overlap:.1%}", found.gate.reason, *found.warnings):
        assert text in page.text
    assert "only two ends, so their roads were" in page.text and "drove" not in page.text
    assert page.text.count(f"learned from {model.facts['trips_used']:,} trips, 2027-") == 2


def test_one_trip_makes_a_page_and_its_id_stays_text(tmp_path):
    name = '"><script>{{ 7 * 7 }}</script>'
    evaluate(slowed(1), records([500]).assign(trip_id=name), report=tmp_path / "report.html", live=True)
    page = Page(tmp_path / "report.html")
    assert name in page.text and "script" not in page.tags and len(page.images) == 10
    assert "Nowcasts cut the MAE by 0.0%" in page.text


def test_the_worst_trips_are_the_worst_of_all_and_not_of_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("roadclock.pipeline.evaluation.report.page.SAMPLE_TRIPS", 5)
    monkeypatch.setattr(chunks, "CHUNK_RECORDS", 30)
    durations_s = [400 + 37 * number % 100 for number in range(100)]
    trips = records(durations_s).assign(trip_id=[f"took-{seconds}" for seconds in durations_s])
    evaluate(slowed(1), trips, report=tmp_path / "report.html")
    text = Page(tmp_path / "report.html").text
    assert re.findall(r"took-(\d+)", text) == [str(seconds) for seconds in range(499, 487, -1)]
    assert "sample of 5." in text


def test_a_report_must_be_named_as_html(tmp_path):
    with pytest.raises(InputError, match=r"End its name in \.html"):
        evaluate(slowed(1), records([500]), report=tmp_path / "report.pdf")


@pytest.fixture(scope="module")
def widest(tmp_path_factory):
    """A report with every method and column, on trips whose file has a name that is not UTF-8."""
    folder = tmp_path_factory.mktemp("widest")
    ended = records([4740] + [720] * 30).assign(trip_id=[f"{'long-' * 12}{number}" for number in range(31)])
    ended.to_csv(file := folder / os.fsdecode(b"caf\xe9.csv"), index=False)
    rivals = {"against": slowed(1), "baseline_trips": records([700] * 20)}
    evaluate(slowed(2), [file, trace("ABCD")], report=folder / "report.html", **rivals)
    return folder / "report.html"


def test_it_opens_with_the_result_against_the_best_baseline(widest):
    text = " ".join(Page(widest).text.split())
    assert re.search(r"This model errs by 129.\d s on average, 18.\d s less than the best baseline", text)
    assert "caf?.csv" in text and "inferred" not in text


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_table_is_printed_with_its_last_column(widest, paper):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on the path")
    with chromium() as browser:
        page = browser.new_page()
        page.goto(widest.as_uri())
        cells = page.locator("td:last-child").all_inner_texts()
        pdf = page.pdf(format=paper)
    printed = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True).stdout.decode()
    assert "79.0" in cells
    assert [cell for cell in cells if cell not in " ".join(printed.split())] == []


def test_hours_without_trips_are_marked():
    depart = pd.to_datetime(["2027-03-02 00:10", "2027-03-02 08:00"])
    rows = pd.DataFrame({"depart": depart, "duration_s": [5, 50], "eta_low_s": 1, "eta_high_s": 9})
    marks = charts.coverage_by(rows, charts.by_hour(rows)).texts
    assert [(mark.get_text(), mark.get_position()[0]) for mark in marks] == [
        ("no trips", 4),
        ("no trips", 16),
    ]


def test_the_maps_show_jams_and_closures():
    model, trips = slowed(1).avoiding(ways=[5]), records([500])
    count, start_s = model.network.edge_count, model.clock.resolve("2027-03-04 17:00").timestamp()
    model = model.slowed(3, start="2027-03-04 17:00", until="17:01")
    maps = ReportMaps(model, trips.assign(depart_s=start_s - 86_400))
    assert str(maps.peak) == "2027-03-04 17:00:00"
    kph = maps.speed(maps.peak).collections[0].get_array()
    assert kph.count() == count - 2 and kph.max() == pytest.approx(10, abs=0.1)


def test_it_names_both_models_and_counts_fixes_apart_from_trips(tmp_path):
    for name, factor in (("new.roadclock", 2), ("old.roadclock", 1)):
        slowed(factor).save(tmp_path / name)
    log = pd.concat([trace("ABCD"), trace("ABCD")[:3], trace("ABA")])
    evaluate(tmp_path / "new.roadclock", log, against=tmp_path / "old.roadclock", report=tmp_path / "r.html")
    text = "".join(Page(tmp_path / "r.html").text.split())
    assert "Thismodelnew.roadclock" in text and "Oldmodelold.roadclock" in text
    assert "ReasonTripsGPSfixesduplicate–3endswithin250mofitsstart1–" in text
