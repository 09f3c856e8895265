// The page. Controls change the state; the state is loaded into a scene; each part shows that scene.

import { showClock } from "./clock.js";
import { showColours } from "./colours.js";
import { write } from "./dom.js";
import { showFreshness } from "./freshness.js";
import { showNames } from "./names.js";
import { showPanel } from "./panel.js";
import { showPins } from "./pins.js";
import { showReach } from "./reach.js";
import { emptyScene, loadScene } from "./scene.js";
import { onChange, state } from "./state.js";
import { showStreet } from "./street.js";
import { showTrip } from "./trip.js";
import { showView } from "./view.js";

const CONTROLS = [showView, showClock, showPanel, showPins]; // these follow the state at once
const ANSWERS = [showFreshness, showColours, showNames, showTrip, showReach, showStreet];
const [SLOW_MS, GIVE_UP_MS, CHECK_EVERY_MS] = [500, 30_000, 2000];
const WAITING = "Waiting for the server…";
const FAILED = "The server does not answer. Trying again…";

let scene = emptyScene();
let loading; // the one load in progress

const questionOf = ({ view, ...question }) => JSON.stringify(question);

function showControls() {
  for (const show of CONTROLS) show(scene, !loading);
}

function setStatus(status) {
  write("status", status);
  document.body.classList.toggle("waiting", status === WAITING);
}

/** Loads never overlap. A quick one is shown though the state has moved on, so that dragging stays fluid. */
async function refresh() {
  if (loading) {
    if (loading.isSlow && loading.question !== questionOf(state)) loading.controller.abort();
    return;
  }
  const { controller, question } = (loading = { controller: new AbortController(), question: questionOf(state) });
  const timers = [setTimeout(markSlow, SLOW_MS), setTimeout(() => controller.abort(), GIVE_UP_MS)];
  const loaded = await loadScene(state, controller.signal).catch(console.warn);
  const isCurrent = question === questionOf(state);
  timers.forEach(clearTimeout);
  controller.abort(); // whatever else a failed load had asked for
  loading = null;
  if (loaded || isCurrent) {
    scene = loaded ?? emptyScene();
    setStatus(loaded ? "" : FAILED);
    showControls();
    for (const show of ANSWERS) show(scene);
  }
  if (!isCurrent) refresh();
}

function markSlow() {
  loading.isSlow = true;
  if (scene.time) setStatus(WAITING);
  refresh();
}

onChange(() => {
  refresh();
  showControls();
});
setInterval(() => document.hidden || refresh(), CHECK_EVERY_MS); // notices a new model, or a server that is gone
refresh();
showControls();
