// The controls of the time: the date, the hour, the week's slider and playing.

import { drawRhythm } from "./charts.js";
import { element, make, whenChanged, write } from "./dom.js";
import { change, state } from "./state.js";
import { DAY, dayOf, isoOf, labelOf, mondayOf, timeOf, WEEK } from "./time.js";

const [PLAY_STEP_MS, QUARTER] = [150, 15];
const slider = element("slider");
let time, isSettled, playing;

/** `settled` says that no scene is on its way. Playing waits for that, so the clock never outruns the map. */
export function showClock(scene, settled) {
  time = state.time ?? scene.time ?? time;
  isSettled = settled && scene.time;
  element("now").ariaPressed = !state.time;
  write("zone", scene.city?.zone.replaceAll("_", " ") ?? "");
  showRhythm(scene.weekKph);
  if (time) showTime(time);
}

const showRhythm = whenChanged((weekKph) => drawRhythm(element("rhythm"), weekKph));

const showTime = whenChanged((time) => {
  const [date, hour] = isoOf(time).split("T");
  if (element("date").value !== date) element("date").value = date; // else it would disturb the typing
  if (element("hour").value !== hour) element("hour").value = hour;
  slider.value = time - mondayOf(time);
  slider.ariaValueText = labelOf(time);
  write("time", labelOf(time));
  element("days").replaceChildren(
    ...[0, 1, 2, 3, 4, 5, 6].map((day) => make("li", {}, dayOf(mondayOf(time) + day * DAY))),
  );
});

const setTimeOfWeek = (minute) => change({ time: mondayOf(time) + (minute % WEEK) });

for (const input of [element("date"), element("hour")]) {
  input.oninput = () => {
    const typed = element("date").validity.valid && timeOf(`${element("date").value}T${element("hour").value}`);
    if (typed) change({ time: typed });
  };
}
element("now").onclick = () => change({ time: null });
slider.oninput = () => time && setTimeOfWeek(slider.valueAsNumber);
// A step is at least a pixel wide, so that each one can be hit.
new ResizeObserver(() => (slider.step = slider.clientWidth > WEEK / QUARTER + 8 ? QUARTER : 60)).observe(slider);
element("play").onclick = () => {
  const advance = () => isSettled && setTimeOfWeek(time - mondayOf(time) - (time % QUARTER) + QUARTER);
  playing = playing ? clearInterval(playing) : setInterval(advance, PLAY_STEP_MS);
  element("play").ariaPressed = Boolean(playing);
};
