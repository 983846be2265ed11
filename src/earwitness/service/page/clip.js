// One clip: its waveform, what the service hears in it, and which part of it to use.

import { call } from "./api.js";
import { copyOf, html, seconds } from "./dom.js";
import { waveform } from "./drawings.js";

export class Clip {
  #inspections = 0;
  #player = new Audio();

  constructor(file, onRemove) {
    this.file = file;
    this.node = copyOf("clip").firstElementChild;
    this.node.ariaLabel = this.#part(".clip-name").textContent = file.name;
    this.#part(".remove").onclick = onRemove;
    this.#part(".parts").onchange = () => this.#inspect();
    for (const choice of this.#part(".channels").children) {
      choice.onclick = () => {
        const channel = this.#part("[name=channel]");
        channel.value = choice.value;
        channel.dispatchEvent(new Event("input", { bubbles: true }));
        this.#inspect();
        this.#part("summary").focus();
      };
    }
    this.#offerPlaying();
    this.#inspect();
  }

  // Empty values are sent too, so that each clip of a request has its own.
  get options() {
    return [...this.node.querySelectorAll(".parts input")].map((input) => [
      input.name,
      input.value,
    ]);
  }

  pause() {
    this.#player.pause();
  }

  discard() {
    this.pause();
    URL.revokeObjectURL(this.#player.src);
    this.node.remove();
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #offerPlaying() {
    const [player, play] = [this.#player, this.#part(".play")];
    // A plain type, so that a dropped HTML file can never become a document of this origin.
    player.src = URL.createObjectURL(
      this.file.slice(0, this.file.size, "application/octet-stream"),
    );
    player.onerror = () => (play.hidden = true);
    player.onplay = player.onpause = () => (play.textContent = player.paused ? "Play" : "Pause");
    play.onclick = () => (player.paused ? player.play().catch(() => {}) : player.pause());
  }

  async #inspect() {
    const turn = ++this.#inspections;
    const [wave, line] = [this.#part(".wave"), this.#part(".facts")];
    const offset = Number(this.#part("[name=start]").value);
    line.className = "facts";
    line.textContent = "Finding the speech…";
    const facts = await call("POST", "inspect", [["audio", this.file], ...this.options]).catch(
      (e) => e,
    );
    if (turn !== this.#inspections) return;
    const failed = facts instanceof Error;
    this.#part(".channels").hidden = facts.code !== "channel_needed";
    wave.replaceChildren(failed ? "" : waveform(facts, offset));
    line.classList.toggle("caution", failed || !facts.enough_for_a_decision);
    line.replaceChildren(...(failed ? [facts.message] : described(facts)));
  }
}

function described(facts) {
  const speech = `${seconds(facts.speech_seconds)} of speech in ${seconds(facts.seconds)}`;
  return [
    html("span", { class: "key" }),
    facts.enough_for_a_decision ? speech : `${speech}: too little for a decision`,
    facts.bandwidth === "narrowband" ? ", telephone quality" : "",
    ...(facts.warnings ?? []).map((warning) => html("span", { class: "caution line" }, warning)),
  ];
}
