// The waveform with its speech, and the evidence on its scale.

import { html, seconds, signed, svg } from "./dom.js";

const percent = (share) => `${(100 * share).toFixed(2)}%`;

// `facts` is the reply of /inspect, and `offset` is where in the file its peaks begin.
export function waveform(facts, offset) {
  const { peaks, kept } = facts;
  const loudest = Math.max(...peaks) || 1;
  const step = (time) => ((time - offset) / facts.seconds) * peaks.length;
  const spans = kept.map(([start, end]) => [step(start), step(end)]);
  const bars = { speech: "", rest: "" };
  peaks.forEach((peak, i) => {
    const inSpeech = spans.some(([start, end]) => start <= i + 0.5 && i + 0.5 < end);
    const height = Math.max(0.8, (44 * peak) / loudest);
    bars[inSpeech ? "speech" : "rest"] += `M${i} ${50 - height}h1v${2 * height}h-1z`;
  });
  return svg(
    "svg",
    {
      viewBox: `0 0 ${peaks.length} 100`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `Waveform of ${seconds(facts.seconds)}, with its speech marked`,
    },
    ...spans.map(([x, end]) => svg("rect", { class: "span", x, width: end - x, height: 100 })),
    svg("path", { class: "rest", d: bars.rest }),
    svg("path", { class: "speech", d: bars.speech }),
  );
}

// How far each way a scale has to go, to hold these LLRs.
export const reachOf = (llrs) => 4 * Math.ceil(Math.max(8, ...llrs.map(Math.abs)) / 4 + 0.1);

const place = (llr, reach) => (llr + reach) / (2 * reach);

export function track(llr, threshold, reach) {
  const [at, bar] = [place(llr, reach), place(threshold, reach)];
  const band = { y: 9, height: 10, rx: 5 };
  return svg(
    "svg",
    {
      class: "track",
      role: "img",
      "aria-label": `Evidence ${signed(llr)}, against a threshold of ${signed(threshold)}`,
    },
    svg("rect", { class: "refused", width: "100%", ...band }),
    svg("rect", { class: "accepted", x: percent(bar), width: percent(1 - bar), ...band }),
    svg("line", { class: "threshold", x1: percent(bar), x2: percent(bar), y2: 28 }),
    svg("circle", { class: "evidence", cx: percent(at), cy: 14, r: 9 }),
  );
}

function label(text, share) {
  const anchor = share > 0.8 ? "end" : share < 0.2 ? "start" : "middle";
  return svg("text", { x: percent(share), y: 14, "text-anchor": anchor }, text);
}

// Puts the threshold's label and an axis of LLRs under `tracks`, whose own labels say the same.
export function scale(tracks, threshold, reach) {
  const ticks = [-1, -0.5, 0, 0.5, 1].map((part) => part * reach);
  const axis = html(
    "div",
    { "aria-hidden": true },
    svg("svg", { class: "mark" }, label(`threshold ${signed(threshold)}`, place(threshold, reach))),
    svg("svg", { class: "ticks" }, ...ticks.map((llr) => label(signed(llr, 0), place(llr, reach)))),
    html(
      "div",
      { class: "sides" },
      html("span", {}, "← different"),
      html("span", {}, "the same →"),
    ),
  );
  return html("div", { class: "scale" }, tracks, axis);
}
