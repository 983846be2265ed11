// Enrol, verify, identify and compare: what each needs, sends and shows.

import { call, speakerPath } from "./api.js";
import { ClipList } from "./clip-list.js";
import { byId } from "./dom.js";
import * as outcomes from "./outcomes.js";
import { refreshPeople } from "./people.js";

const enrolment = new ClipList(byId("enrolment-clips"), { several: true });
const [test, first, second] = ["test-clip", "first-clip", "second-clip"].map(
  (id) => new ClipList(byId(id)),
);
const lists = [enrolment, test, first, second];

const TASKS = {
  enrol: {
    nameBox: byId("new-name"),
    files: { audio: enrolment },
    path: speakerPath,
    shown: outcomes.enrolled,
  },
  verify: {
    nameBox: byId("claimed-name"),
    files: { audio: test },
    path: (name) => `${speakerPath(name)}/verify`,
    shown: outcomes.verification,
  },
  identify: { files: { audio: test }, path: () => "identify", shown: outcomes.identification },
  compare: { files: { a: first, b: second }, path: () => "compare", shown: outcomes.comparison },
};

const form = byId("task");
const outcome = byId("outcome");
let edits = 0;
let busy = false;

// An answer must never stand beside a clip or a name that it is not about.
function outdate() {
  edits += 1;
  outcome.replaceChildren();
}

function showMode() {
  const mode = form.elements.mode.value;
  for (const part of form.querySelectorAll("[data-modes]")) {
    part.hidden = !part.dataset.modes.split(" ").includes(mode);
  }
  byId("go").textContent = form.querySelector("[name=mode]:checked + span").textContent;
  for (const list of lists) list.silence();
}

function show(node) {
  outcome.replaceChildren(node);
  outcome.scrollIntoView({ block: "nearest" });
}

async function perform(switches) {
  const task = TASKS[form.elements.mode.value];
  const needed = Object.values(task.files);
  await Promise.all(needed.map((list) => list.stopRecording()));
  const name = task.nameBox?.value.trim();
  const empty = name === "" ? task.nameBox : needed.find((list) => !list.clips.length);
  if (empty) {
    show(outcomes.missing(name === "" ? "Give a name first" : "Record or choose a clip first"));
    return empty.focus();
  }
  const fields = [
    ...Object.entries(task.files).flatMap(([field, list]) =>
      list.clips.flatMap((clip) => [[field, clip.file], ...clip.options]),
    ),
    ...switches.map((option) => [option, "true"]),
  ];
  if (task !== TASKS.enrol) fields.push(["false_accept_rate", byId("false-accepts").value]);

  const turn = edits;
  outcome.replaceChildren(outcomes.working());
  try {
    const reply = await call("POST", task.path(name), fields);
    if (task === TASKS.enrol) await afterEnrolment(reply, turn === edits);
    if (turn === edits) show(task.shown(reply, name));
  } catch (error) {
    const retry = (option) => {
      outcome.focus(); // the button that had the focus is about to go
      submit([...switches, option]);
    };
    if (turn === edits) show(outcomes.failure(error, name, retry));
  }
}

async function afterEnrolment(reply, untouched) {
  if (untouched) enrolment.clear(); // or they would join the next person's clips
  byId("claimed-name").value ||= reply.speaker;
  await refreshPeople();
}

async function submit(switches) {
  if (busy) return;
  byId("go").ariaDisabled = busy = true;
  try {
    await perform(switches);
  } finally {
    byId("go").ariaDisabled = busy = false;
  }
}

export async function clearTasks() {
  await Promise.all(lists.map((list) => list.silence()));
  for (const list of lists) list.clear();
  form.reset();
  outdate();
  showMode();
}

form.onsubmit = (event) => {
  event.preventDefault();
  submit([]);
};
form.oninput = outdate;
addEventListener("forgotten", outdate);
byId("modes").onchange = showMode;
showMode();
