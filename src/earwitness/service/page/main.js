// Unlocking the page with the token, and saying what to expect of the model.

import { call, token } from "./api.js";
import { ClipList } from "./clip-list.js";
import { byId, html } from "./dom.js";
import { clearPeople, refreshPeople } from "./people.js";
import { clearTasks } from "./tasks.js";

function showLocked(locked, problem = "") {
  byId("unlock").hidden = !locked;
  byId("work").hidden = byId("lock").hidden = locked;
  byId("token-problem").textContent = problem;
  if (locked) byId("token").focus();
}

async function unlock() {
  try {
    const about = await call("GET", "about");
    ClipList.limits = about.limits;
    showRates(about);
    await refreshPeople();
    const typed = !byId("unlock").hidden;
    byId("token").value = "";
    showLocked(false);
    if (typed) document.querySelector("[name=mode]:checked").focus();
  } catch (error) {
    if (error.code !== "unauthorised") showLocked(true, error.message);
  }
}

function showRates({ model, error_rates: rates }) {
  const rounded = (share) => Number((100 * share).toPrecision(share < 0.1 ? 1 : 2));
  // A rate too small to have been measured is no promise of none.
  const cell = (share) => html("td", {}, `${rounded(share) || "<\u00a00.01"}\u00a0%`);
  const row = (rate) =>
    html(
      "tr",
      {},
      html(
        "th",
        { scope: "row" },
        `${rate.audio === "Wideband" ? "Clean" : rate.audio}, ${rate.seconds}\u00a0s`,
      ),
      ...[rate.eer, rate.false_accepts, rate.misses].map(cell),
    );
  byId("rate-rows").replaceChildren(...rates.map(row));
  byId("rates").hidden = !rates.length;
  byId("no-rates").hidden = rates.length > 0;
  byId("no-rates").textContent =
    `Every model makes mistakes, more so on short clips and by telephone. This page has no ` +
    `figures for the one in use, “${model}”. Measure it on your own speech with earwitness evaluate.`;
}

// The fragment never reaches a server, and leaves the address bar at once.
function start() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")).get("token");
  if (given) {
    token.set(given);
    history.replaceState(null, "", location.pathname);
  }
  if (token.get()) unlock();
  else showLocked(true);
}

byId("unlock").onsubmit = (event) => {
  event.preventDefault();
  token.set(byId("token").value);
  unlock();
};
byId("lock").onclick = () => {
  token.clear();
  showLocked(true);
  clearPeople();
  clearTasks();
};
addEventListener("unauthorised", () => {
  if (!token.get()) return; // locked on purpose, while a request was under way
  token.clear();
  showLocked(true, "That token is not the service’s. A restart may have made a new one.");
});
// A file dropped beside its place would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("hashchange", start);
start();
