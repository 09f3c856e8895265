// The chosen street: where it runs, its speed now, and its week.

import { drawChart } from "./charts.js";
import { element, keyed, whenChanged, write } from "./dom.js";
import { DAY, mondayOf, timeOf, WEEK, weekdayOf } from "./time.js";
import { drawing } from "./view.js";

const drawStreet = whenChanged(drawing(["chosen"]));

export function showStreet({ city, street, time }) {
  element("profile").hidden = !street;
  drawStreet(street?.week.geometry);
  if (!street) return;
  showProfile(street.week, street.moment, time);
  const share = `${Math.ceil(100 * city.inferred)}% of the trips`;
  write("inferred", city.inferred ? `${share} had only two ends, so their roads were inferred.` : "");
}

const showProfile = whenChanged((week, moment, time) => {
  write("street-name", week.name || "Unnamed road");
  const rows = moment.directions.flatMap(({ towards, length_m, speed_kph: [kph] }, i) =>
    keyed(i, `Going ${towards}`, `${kph ? `${kph.toFixed(0)} km/h` : "closed"} · ${(length_m / 1000).toFixed(1)} km`),
  );
  write("week-title", `Speed through the week, km/h${week.directions[0].speed_low_kph ? ", with its 80% interval" : ""}`);
  element("directions").replaceChildren(...rows);
  const start = mondayOf(time);
  drawChart(element("week-chart"), {
    start,
    span: WEEK,
    time,
    times: week.times.map(timeOf),
    series: week.directions.map((each) => ({
      values: each.speed_kph,
      low: each.speed_low_kph,
      high: each.speed_high_kph,
    })),
    labels: [0, 1, 2, 3, 4, 5, 6].map((day) => start + (day + 0.5) * DAY).map((noon) => [noon, weekdayOf(noon)]),
  });
});
