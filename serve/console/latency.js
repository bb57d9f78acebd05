// The latency of finals: each one by stage, and the latest ones together.

import { byId, element } from "./view.js";

const MIN_AXIS_MS = 1_000; // Finals below this share one scale, so their bars can be compared.
const SUMMARIZED_FINALS = 200;

/**
 * The turn's end is awaited from the end of speech on, in the upper lane. The transcript is made meanwhile,
 * in the lower. A final tells how long that took but not when, so it is drawn as late as it can have been.
 */
export function latencyChart({ network_ms, vad_wait_ms, queue_ms, decode_ms, total_ms }) {
  const stages = [
    ["network", "Network", 0, network_ms],
    ["wait", "VAD wait", network_ms, vad_wait_ms],
    ["queue", "Queue", total_ms - decode_ms - queue_ms, queue_ms],
    ["decode", "Decode", total_ms - decode_ms, decode_ms],
  ];
  const percent = (ms) => `${(100 * Math.max(ms, 0)) / Math.max(total_ms, MIN_AXIS_MS)}%`;
  const bars = stages.map(([stage, , startMs, ms]) => {
    const bar = element("i", stage);
    Object.assign(bar.style, { left: percent(startMs), width: percent(ms) });
    return bar;
  });
  const figures = stages.map(([stage, label, , ms]) =>
    element("span", stage, `${label} `, element("b", "", ms)),
  );
  return element(
    "div",
    "latency",
    element("div", "lanes", ...bars),
    element("strong", "total", `${total_ms} ms`),
    element("div", "stages", ...figures),
  );
}

/** The time from the end of speech to a reply's first audio. */
export function replyLatency(ms) {
  return element(
    "div",
    "latency",
    element("span", "hint", "End of speech to first audio"),
    element("strong", "total", `${ms} ms`),
  );
}

export class LatencySummary {
  #count = 0;
  #totalsMs = [];

  reset() {
    [this.#count, this.#totalsMs] = [0, []];
    for (const id of ["finals", "median", "slowest"]) byId(id).textContent = "–";
  }

  show({ type, timing }) {
    if (type !== "transcript.final") return;
    this.#totalsMs = [...this.#totalsMs, timing.total_ms].slice(-SUMMARIZED_FINALS);
    const sorted = this.#totalsMs.toSorted((a, b) => a - b);
    const middle = (sorted.length - 1) / 2;
    byId("finals").textContent = ++this.#count;
    byId("median").textContent =
      `${Math.round((sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2)} ms`;
    byId("slowest").textContent = `${sorted.at(-1)} ms`;
  }
}
