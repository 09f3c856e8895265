// Finding a street by its name. A street is an index into the city's names.

const SUGGESTIONS = 12;

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase().trim();

/** The names that hold every word of a text, whatever their case and accents. The best come first. */
export function findStreets(city, text) {
  city.index ??= indexOf(city);
  const wanted = plain(text);
  const words = wanted.split(/\s+/);
  const fit = ({ name, key }) => (city.names[name] === text) + (key === wanted) + ` ${key}`.includes(` ${wanted}`);
  const found = wanted ? city.index.filter(({ key }) => words.every((word) => key.includes(word))) : [];
  found.sort((a, b) => fit(b) - fit(a) || b.edges - a.edges);
  return found.slice(0, SUGGESTIONS).map(({ name }) => name);
}

/** A point on a street, between junctions, so that it belongs to no other. */
export function pointOn({ roads: { name, first, latE7, lonE7 } }, street) {
  const edges = [...name.keys()].filter((edge) => name[edge] === street);
  const edge = edges.sort((a, b) => lonE7[first[a]] - lonE7[first[b]])[edges.length >> 1];
  const point = (first[edge] + first[edge + 1] - 2) >> 1;
  return [latE7, lonE7].map((axis) => (axis[point] + axis[point + 1]) / 2e7);
}

function indexOf({ names, roads }) {
  const streets = names.map((text, name) => ({ name, key: plain(text), edges: 0 }));
  for (const name of roads.name) streets[name].edges++;
  return streets.filter(({ edges }) => edges);
}
