// A time is a number of minutes since Monday 00:00 on the map's clock.

export const DAY = 24 * 60;
export const WEEK = 7 * DAY;
export const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

const twoDigits = (number) => String(number).padStart(2, "0");

export const dayOf = (time) => Math.floor(time / DAY);
export const clockOf = (time) => `${twoDigits(Math.floor((time % DAY) / 60))}:${twoDigits(time % 60)}`;
export const labelOf = (time) => `${DAYS[dayOf(time)].slice(0, 3)} ${clockOf(time)}`;

/** As the server and the URL write it: "tue-0830". */
export const slugOf = (time) => labelOf(time).toLowerCase().replace(" ", "-").replace(":", "");

export function fromSlug(slug) {
  const [, name, hour, minute] = /^([a-z]{3})\W*([01]\d|2[0-3]):?([0-5]\d)$/.exec(slug.toLowerCase()) ?? [];
  const day = DAYS.findIndex((each) => each.slice(0, 3).toLowerCase() === name);
  return day < 0 ? null : day * DAY + hour * 60 + Number(minute);
}

export function now(timeZone) {
  const format = { timeZone, weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const time = fromSlug(new Date().toLocaleString("en-GB", format));
  return time - (time % 5);
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${twoDigits(minutes % 60)} min`;
}

export function exactDuration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 || whole >= 3600 ? duration(whole) : `${Math.floor(whole / 60)} min ${twoDigits(whole % 60)} s`;
}
