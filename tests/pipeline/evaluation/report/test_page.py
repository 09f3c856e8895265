import base64
import re
from html.parser import HTMLParser

import pytest
from support.lanes import records, slowed
from support.town import trained_town

from roadclock.data.errors import InputError
from roadclock.data.trips import chunks
from roadclock.pipeline import evaluate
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


def test_one_trip_makes_a_page_and_its_id_stays_text(tmp_path):
    name = '"><script>{{ 7 * 7 }}</script>'
    evaluate(slowed(1), records([500]).assign(trip_id=name), report=tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert name in page.text and "script" not in page.tags and len(page.images) == 10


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
