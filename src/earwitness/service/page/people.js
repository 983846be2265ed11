// The list of the enrolled, and forgetting one of them.

import { call, speakerPath } from "./api.js";
import { button, byId, counted, html, named, seconds } from "./dom.js";

const SHOWN = 8;
const SUGGESTED = 50;
let people = [];

const folded = (text) => text.trim().normalize().toLowerCase();
const matching = (text) => people.filter(({ speaker }) => folded(speaker).includes(folded(text)));

export async function refreshPeople() {
  try {
    people = await call("GET", "speakers");
    byId("people-news").textContent = "";
  } catch (error) {
    byId("people-news").textContent = error.message;
  }
  showPeople();
}

export function clearPeople() {
  people = [];
  showPeople();
}

function showPeople() {
  const filter = byId("people-filter");
  filter.hidden = people.length <= SHOWN;
  const found = filter.hidden ? people : matching(filter.value);
  byId("people-count").textContent = people.length.toLocaleString("en");
  byId("people-list").replaceChildren(...found.slice(0, SHOWN).map(row));
  byId("people-note").textContent = note(found.length);
  suggest();
}

function note(found) {
  if (!people.length) return "Nobody yet. Enrol a voice to begin.";
  if (!found) return "No name matches.";
  return found > SHOWN ? `And ${(found - SHOWN).toLocaleString("en")} more.` : "";
}

function suggest() {
  const found = matching(byId("claimed-name").value).slice(0, SUGGESTED);
  byId("names").replaceChildren(...found.map(({ speaker }) => html("option", { value: speaker })));
}

function row({ speaker, clips, speech_seconds: speech }) {
  const facts = html(
    "span",
    { class: "hint line" },
    `${counted(clips, "clip")}, ${seconds(speech)}`,
  );
  const attributes = { class: "quiet", "aria-label": `Forget ${speaker}` };
  return html(
    "li",
    {},
    html("span", {}, named(speaker), facts),
    button("Forget", () => ask(speaker), attributes),
  );
}

function ask(name) {
  byId("forget-name").textContent = name;
  byId("forget-yes").onclick = () => forget(name);
  byId("forget").showModal();
}

async function forget(name) {
  byId("forget").close();
  const news = await call("DELETE", speakerPath(name)).then(
    () => ["Forgot ", named(name), "."],
    (error) => [error.message],
  );
  await refreshPeople();
  byId("people-news").replaceChildren(...news);
  byId("people-heading").focus();
  dispatchEvent(new Event("forgotten"));
}

byId("forget-no").onclick = () => byId("forget").close();
byId("people-filter").oninput = showPeople;
byId("claimed-name").oninput = suggest;
