// A place for one clip or several, recorded, chosen or dropped.

import { Clip } from "./clip.js";
import { copyOf } from "./dom.js";
import { record } from "./microphone.js";

// A recording stops this far short of the limit, as a tab's timers may run late.
const MARGIN_SECONDS = 2;
let recordings = 0;

export class ClipList {
  static limits = null; // from /about
  clips = [];
  #recording = null;
  #finished = null;

  // `node` fires "input" whenever its clips or their options do.
  constructor(node, { several = false } = {}) {
    this.node = node;
    this.several = several;
    node.append(copyOf("clip-list"));
    const picker = this.#part("[type=file]");
    picker.multiple = several;
    picker.onchange = () => {
      this.add([...picker.files]);
      picker.value = "";
    };
    if (several) {
      this.#part(".choose").textContent = "Choose files";
      this.#part(".idle").textContent = "or drop them here";
    }
    this.#part(".choose").onclick = () => picker.click();
    this.#part(".record").onclick = () => {
      if (this.#recording) this.stopRecording();
      else this.#finished = this.#record();
    };
    node.ondragover = () => node.classList.add("over");
    node.ondragleave = () => node.classList.remove("over");
    node.ondrop = (event) => {
      node.classList.remove("over");
      this.add([...event.dataTransfer.files]);
    };
  }

  add(files) {
    const { upload_mb: megabytes, files: most } = ClipList.limits;
    const huge = files.find((file) => file.size > megabytes * 1e6);
    if (huge) return this.#complain(`${huge.name} passes the limit of ${megabytes} MB.`);
    if (!this.several && files.length > 1) return this.#complain("Only one clip goes here.");
    if (this.several && this.clips.length + files.length > most) {
      return this.#complain(`Up to ${most} clips go here at a time.`);
    }
    this.#complain("");
    if (!this.several && files.length) this.clear();
    for (const file of files) {
      const clip = new Clip(file, () => {
        this.#remove(clip);
        this.focus();
        this.#changed();
      });
      this.clips.push(clip);
      this.#part(".clips").append(clip.node);
    }
    this.#changed();
  }

  clear() {
    for (const clip of this.clips) this.#remove(clip);
  }

  focus() {
    this.#part(".record").focus();
  }

  // Resolves once the recording, if there is one, has become a clip.
  async stopRecording() {
    (await this.#recording?.catch(() => null))?.stop();
    await this.#finished;
  }

  async silence() {
    for (const clip of this.clips) clip.pause();
    await this.stopRecording();
  }

  #part(selector) {
    return this.node.querySelector(selector);
  }

  #complain(message) {
    this.#part(".problem").textContent = message;
  }

  #changed() {
    this.node.dispatchEvent(new Event("input", { bubbles: true }));
  }

  #remove(clip) {
    clip.discard();
    this.clips = this.clips.filter((other) => other !== clip);
  }

  async #record() {
    const longest = Math.max(1, ClipList.limits.seconds - MARGIN_SECONDS);
    this.#complain("");
    for (const clip of this.clips) clip.pause();
    this.#recording = record(`Recording ${++recordings}`, longest, (...now) =>
      this.#showLevel(...now),
    );
    try {
      const { file } = await this.#recording;
      this.#showRecording(true);
      this.add([await file]);
    } catch (error) {
      this.#complain(error.message);
    } finally {
      this.#recording = null;
      this.#showRecording(false);
    }
  }

  #showRecording(on) {
    this.#showLevel(0, 0);
    this.node.classList.toggle("recording", on);
    this.#part(".record").textContent = on ? "Stop" : "Record";
    this.#part(".live").hidden = !on;
    this.#part(".choose").hidden = this.#part(".idle").hidden = on;
  }

  #showLevel(elapsed, level) {
    this.#part("[role=timer]").textContent = `${Math.floor(elapsed)}\u00a0s`;
    this.#part("meter").value = level;
  }
}
