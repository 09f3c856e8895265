// A time is a number of minutes on the map's wall clock, since 1970. Dates in UTC do the arithmetic.

export const DAY = 24 * 60;
export const WEEK = 7 * DAY;

const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

const twoDigits = (number) => String(number).padStart(2, "0");
const words = (time, parts) => new Date(60_000 * time).toLocaleString("en-GB", { timeZone: "UTC", ...parts });

export const midnightOf = (time) => time - (time % DAY);
export const mondayOf = (time) => time - ((time + 3 * DAY) % WEEK); // 1970 began on a Thursday

/** As the server and the URL write it: "2027-03-02T08:30". */
export const isoOf = (time) => new Date(60_000 * time).toISOString().slice(0, 16);
export const weekdayOf = (time) => words(time, { weekday: "short" });
export const dayOf = (time) => `${weekdayOf(time)} ${words(time, { day: "numeric" })}`;
export const dateOf = (time) => `${dayOf(time)} ${words(time, { month: "short", year: "numeric" })}`;
export const labelOf = (time) => `${dateOf(time)}, ${isoOf(time).slice(11)}`;

/** Reads "2027-03-02T08:30", with any seconds and offset ignored, or "tue-0830" as the next such time. */
export function timeOf(text) {
  const [, name, hour, minute] = /^([a-z]{3})\W*([01]\d|2[0-3]):?([0-5]\d)$/.exec(text.toLowerCase()) ?? [];
  if (WEEKDAYS.includes(name)) {
    const time = mondayOf(now()) + WEEKDAYS.indexOf(name) * DAY + hour * 60 + Number(minute);
    return time < now() ? time + WEEK : time;
  }
  const time = /^[12]\d{3}-\d\d-\d\dT/.test(text) && Date.parse(`${text.slice(0, 16)}Z`) / 60_000;
  return time > 0 ? time : null;
}

/** Sweden writes times nearly as ISO does. */
export const now = (timeZone) => timeOf(new Date().toLocaleString("sv", { timeZone }).replace(" ", "T"));

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${twoDigits(minutes % 60)} min`;
}

export function exactDuration(seconds) {
  const whole = Math.round(seconds);
  return whole < 60 || whole >= 3600 ? duration(whole) : `${Math.floor(whole / 60)} min ${twoDigits(whole % 60)} s`;
}
