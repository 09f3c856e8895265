"""Today's traffic from a watched folder, on a clock that the tests move."""

import gc
import os
import shutil
import weakref

import pandas as pd
import pytest
from support.costs import model_of
from support.maps import point
from support.serving import Local

from roadclock.pipeline.server.traffic import LiveOptions

NOON_S = pd.Timestamp("2027-03-02 12:00", tz="UTC").timestamp()
SLOW = "65,66,7.2\n"  # West Street takes 100 s instead of 24


class Watching(Local):
    def __init__(self, roads, folder):
        self.now_s, self.inbox = NOON_S, folder / "live"
        self.inbox.mkdir(exist_ok=True)
        self.ends = [point(roads, end) for end in "AB"]
        super().__init__(model_of(roads), folder, live=LiveOptions(self.inbox, now_s=lambda: self.now_s))

    def write(self, name, text, mode="w"):
        with (self.inbox / name).open(mode) as file:
            file.write(text)
        os.utime(self.inbox / name, (self.now_s, self.now_s))
        self.wait(2)

    def wait(self, seconds):
        for _ in range(2):
            self.now_s += seconds / 2
            self.poll()

    def trips(self, count=30):
        """Between the ends in the last minutes, in 200 s each."""
        rows = (
            f"{self.now_s - 210 - 20 * i:.0f},200,{','.join(map(str, (*self.ends[0], *self.ends[1])))}\n"
            for i in range(count)
        )
        return "depart,duration_s,origin_lat,origin_lon,dest_lat,dest_lon\n" + "".join(rows)

    def seconds(self, ahead_s=0):
        depart = self.model.clock.at(self.now_s + ahead_s).isoformat()[:19]
        return self.ask("route", self.ends, profile=depart)["routes"][0]["duration"]

    def health(self, *names):
        return [self.get("/health").json()["live"][name] for name in names]


@pytest.fixture
def server(village_roads, tmp_path):
    return Watching(village_roads, tmp_path)


def test_speeds_hold_for_half_an_hour_and_the_newest_win(server):
    model = server.get("/health").json()["model"]
    assert server.health("age_s", "trips", "refused") == [None, 0, []]
    server.write("first.csv", SLOW)
    assert [server.seconds(), server.seconds(3600)] == [100, 24]
    assert server.health("speed_rows", "latest_speeds") == [1, "2027-03-02T12:00:00+00:00"]
    server.wait(1200)
    server.write("a-later-one.csv", "65,66,14.4\n")
    assert server.seconds() == 50 and server.get("/health").json()["model"] == model
    server.wait(1800)
    assert (server.seconds(), server.health("speed_rows")) == (24, [0])


@pytest.mark.parametrize("text", ["", "65,66,7", "65,66,7.2\n66,", "65,66,fast\n", "1,2,30\n", "hello\n"])
def test_a_half_written_or_bad_file_leaves_its_last_sound_version(server, text, caplog):
    server.write("feed.csv", SLOW)
    server.write("feed.csv", text)
    server.write("other.csv", "66,65,10\n")
    assert (server.seconds(), server.health("refused")) == (100, [["feed.csv"]])
    assert "roadclock_live_refused_files 1" in server.get("/metrics").text
    (record,) = caplog.records
    assert str(server.inbox / "feed.csv") in record.getMessage() and "private" not in record.getMessage()
    server.write("feed.csv", "65,66,14.4\n")
    assert (server.seconds(), server.health("refused")) == (50, [[]])


def test_files_that_are_not_yet_in_place_are_passed_over_and_removed_ones_forgotten(server):
    for name in (".feed.csv", "feed.csv.tmp"):
        server.write(name, SLOW)
    assert (server.seconds(), server.health("refused")) == (24, [[]])
    (server.inbox / "feed.csv.tmp").rename(server.inbox / "feed.csv")
    server.wait(2)
    assert server.seconds() == 100
    (server.inbox / "feed.csv").unlink()
    server.wait(2)
    assert server.seconds() == 24


def test_the_traffic_outlives_its_folder_and_a_retrain(server, village_roads):
    server.write("feed.csv", SLOW)
    shutil.rmtree(server.inbox)
    model_of(village_roads, lambda edges, hour: 10).save(server.path)
    server.wait(2)
    assert (server.seconds(), server.seconds(3600), server.health("refused")) == (100, 10, [["."]])


def test_a_growing_log_of_trips_counts_up_to_its_last_whole_line(server):
    server.ends[1] = point(server.model.network, "G")
    usual_s, text = server.seconds(), server.trips()
    server.write("trips.csv", text[:-200])
    assert (server.seconds(), server.health("refused")) == (usual_s, [["trips.csv"]])
    server.write("trips.csv", text[-200:-3], "a")
    assert server.health("trips", "refused") == [29, []] and server.seconds() > 1.2 * usual_s
    server.wait(7 * 3600)
    assert (server.seconds(), server.health("trips", "latest_trip")) == (usual_s, [0, None])


def test_nothing_piles_up_over_a_week(server):
    models, files = [], []
    for turn in range(7 * 4):
        server.write(f"{turn}.csv", SLOW)
        models.append(weakref.ref(server.live.served.model))
        files.append(len(list(server.private.rglob("*"))))
        server.wait(6 * 3600)
    gc.collect()
    assert not any(model() for model in models) and max(files) == files[1]
