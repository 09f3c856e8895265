// Shows openapi.json as forms that can be sent.

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Text in which `backticks` mark code. */
const withCode = (text) =>
  text.split("`").map((part, i) => (i % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part));

function parameterRow({ name, description, example = "", required }) {
  const row = fromTemplate("parameter");
  row.querySelector("code").textContent = name;
  Object.assign(row.querySelector("input"), { name, required, value: example });
  row.querySelector("span").append(...withCode(description));
  return row;
}

function urlOf(path, form) {
  const escape = (text) => encodeURIComponent(text).replace(/%2C|%3B|%3A/g, decodeURIComponent);
  const options = [];
  for (const [name, value] of new FormData(form)) {
    if (path.includes(`{${name}}`)) path = path.replace(`{${name}}`, escape(value));
    else if (value) options.push(`${name}=${escape(value)}`);
  }
  return `.${path}${options.length ? "?" : ""}${options.join("&")}`;
}

function section(path, { summary, description = "", parameters = [] }) {
  const details = fromTemplate("operation");
  const [form, link, reply] = ["form", "a", "pre"].map((tag) => details.querySelector(tag));
  details.querySelector("summary code").textContent = `GET ${path}`;
  details.querySelector("summary span").textContent = summary;
  details.querySelector(".parameters").append(...withCode(description), ...parameters.map(parameterRow));
  form.onsubmit = async (event) => {
    event.preventDefault();
    link.href = urlOf(path, form);
    link.textContent = link.href;
    reply.textContent = JSON.stringify(await (await fetch(link.href)).json(), null, 2);
    reply.hidden = false;
  };
  return details;
}

const api = await (await fetch("openapi.json")).json();
document.getElementById("description").textContent = api.info.description;
document.querySelector("main").append(...Object.entries(api.paths).map(([path, { get }]) => section(path, get)));
