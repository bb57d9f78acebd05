// What the console's views share.

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing that was heard is ever parsed as HTML. */
export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** As 0:07, or 1:02:07 from the first hour on. */
export function clock(ms) {
  const seconds = Math.floor(ms / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  const pad = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)}`;
}

/** Whether the event is the one that ends its item. */
export function isTerminal({ type }) {
  return type === "transcript.final" || type.startsWith("segment.");
}
