// Shows openapi.json as forms that can be sent.

const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Text in which `backticks` mark code. */
const withCode = (text) =>
  text
    .split("`")
    .map((part, i) => (i % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part));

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

/** The status line and the body. JSON is laid out to be read. */
async function send(url, signal) {
  try {
    const response = await fetch(url, { signal });
    const isJson = response.headers.get("content-type")?.includes("json");
    const body = isJson ? JSON.stringify(await response.json(), null, 2) : await response.text();
    return { status: `HTTP ${response.status} ${response.statusText}`, body, isOk: response.ok };
  } catch {
    return { status: "The server does not answer." };
  }
}

function section(path, { summary, description = "", parameters = [] }) {
  const details = fromTemplate("operation");
  const [form, link, output, reply] = ["form", "a", "output", "pre"].map((tag) => details.querySelector(tag));
  details.querySelector("summary code").textContent = `GET ${path}`;
  details.querySelector("summary span").textContent = summary;
  details.querySelector(".parameters").append(...withCode(description), ...parameters.map(parameterRow));

  function show({ status, body = "", isOk }) {
    Object.assign(output, { textContent: status, className: isOk ? "ok" : "" });
    Object.assign(reply, { textContent: body, hidden: !body });
    details.querySelector(".exchange").scrollIntoView({ block: "nearest" });
  }

  let latest;
  form.onsubmit = async (event) => {
    event.preventDefault();
    latest?.abort();
    const { signal } = (latest = new AbortController());
    link.href = urlOf(path, form);
    link.textContent = link.href;
    show({ status: "Waiting…" });
    const outcome = await send(link.href, signal);
    if (!signal.aborted) show(outcome);
  };
  return details;
}

const api = await (await fetch("openapi.json")).json();
document.getElementById("description").textContent = api.info.description;
document.querySelector("main").append(...Object.entries(api.paths).map(([path, { get }]) => section(path, get)));
