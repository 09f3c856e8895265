// How fresh today's traffic is, where the server watches a folder for it.

import { element, write } from "./dom.js";
import { duration } from "./time.js";

const STALE_S = 15 * 60;

const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

export function showFreshness({ live }) {
  element("live").hidden = element("today").hidden = element("today").disabled = !live;
  if (!live) return;
  const { trips, speed_rows, age_s, refused } = live;
  const sources = [trips && count(trips, "trip"), speed_rows && count(speed_rows, "speed")].filter(Boolean);
  const age = age_s < 60 ? "under a minute" : duration(age_s);
  const state = sources.length ? `Live: ${sources.join(" and ")}, the latest ${age} ago` : "Live: nothing recent";
  write("live", refused.length ? `${state}. ${count(refused.length, "file")} refused` : state);
  element("live").classList.toggle("stale", !sources.length || age_s > STALE_S || refused.length > 0);
}
