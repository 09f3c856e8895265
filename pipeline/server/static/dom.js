// Small helpers for the parts that show things.

export const element = (id) => document.getElementById(id);

/** Text is left alone if it stays the same, so that it can be selected and is not read out again. */
export function write(id, text) {
  if (element(id).textContent !== String(text)) element(id).textContent = text;
}

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** A term and its value for a `dl`, with the colour of a series before it. */
export const keyed = (series, term, value) => [
  make("dt", {}, make("i", { className: `key series-${series}` }), term),
  make("dd", {}, value),
];

/** A function that passes on only the calls whose arguments differ from the last. */
export function whenChanged(show) {
  let last;
  return (...values) => {
    if (last?.every((value, i) => value === values[i])) return;
    last = values;
    show(...values);
  };
}
