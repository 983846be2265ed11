// Strings become text nodes here, and the page's policy forbids innerHTML, so names stay text.

export const byId = (id) => document.getElementById(id);
export const copyOf = (id) => byId(id).content.cloneNode(true);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, action, attributes = {}) {
  const node = html("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", action);
  return node;
}

// A right-to-left name must not reorder the sentence around it.
export const named = (name) => html("bdi", {}, name);

export const seconds = (value) => `${value.toFixed(1)}\u00a0s`;
export const signed = (value, digits = 2) =>
  `${value < 0 ? "−" : value > 0 ? "+" : ""}${Math.abs(value).toFixed(digits)}`;
export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
