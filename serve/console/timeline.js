// The last seconds of the session on a canvas: level, probability of speech, turns and gaps.

import { byId, clock, isTerminal } from "./view.js";

const WINDOW_MS = 32; // Of one meter reading.
const MIN_SPAN_MS = 8_000;
const MAX_SPAN_MS = 30_000;
const MS_PER_PX = 20;
const TICK_MS = 2_000;
const FLOOR_DBFS = -60;
const GLIDE = 0.18; // Readings come in batches. The view covers this share of the way to them each frame.
const GUTTER_PX = 54;
const LANES = {
  level: { label: "Level", top: 4, height: 56 },
  speech: { label: "Speech", top: 70, height: 44 },
  turns: { label: "Turns", top: 126, height: 26 },
};
const AXIS_PX = 160;
const REDUCED_MOTION = matchMedia("(prefers-reduced-motion: reduce)");

export class Timeline {
  /** The probability at which the VAD hears speech. */
  threshold = null;
  #canvas = byId("timeline");
  #pen = this.#canvas.getContext("2d");
  #style = getComputedStyle(this.#canvas);
  #readings = [];
  #spans = new Map();
  #endMs = 0;
  #shownEndMs = 0;
  #frameRequest = null;

  constructor() {
    new ResizeObserver(() => this.#redraw()).observe(this.#canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
  }

  reset() {
    this.#readings = [];
    this.#spans.clear();
    this.#endMs = this.#shownEndMs = 0;
    this.#redraw();
  }

  show(event) {
    const { type, item_id, start_ms: startMs, end_ms: endMs } = event;
    const turn = this.#spans.get(item_id) ?? {};
    if (type === "audio.meter") this.#addReadings(event);
    else if (type === "speech.started") this.#spans.set(item_id, { startMs, kind: "open" });
    else if (type === "speech.stopped") turn.endMs = endMs;
    else if (type === "transcript.final") Object.assign(turn, { kind: "final", text: event.text });
    else if (isTerminal(event)) Object.assign(turn, { kind: "dropped", endMs, text: "No final" });
    else if (type.startsWith("transcript.") && event.text) turn.text = event.text;
    else if (type === "audio.gap") {
      this.#spans.set(event.cursor, {
        startMs,
        endMs: startMs + event.duration_ms,
        kind: "gap",
        text: "Gap",
      });
    }
    this.#redraw();
  }

  /** Ends the turns whose ending will never come. */
  interrupt() {
    for (const span of this.#spans.values()) {
      if (span.kind === "open") Object.assign(span, { kind: "dropped", text: "No final" });
    }
    byId("level").textContent = byId("probability").textContent = "–";
    this.#redraw();
  }

  #addReadings({ start_ms, levels_dbfs, probabilities }) {
    const readings = levels_dbfs.map((dbfs, n) => ({
      ms: start_ms + n * WINDOW_MS,
      dbfs,
      probability: probabilities[n],
    }));
    const latest = readings.at(-1);
    byId("level").textContent = `${latest.dbfs} dBFS`.replace("-", "−");
    byId("probability").textContent = latest.probability.toFixed(2);
    this.#endMs = latest.ms + WINDOW_MS;
    const oldestMs = this.#endMs - MAX_SPAN_MS;
    // A recovered session measures its latest audio again.
    this.#readings = [...this.#readings.filter(({ ms }) => ms >= oldestMs && ms < start_ms), ...readings];
    for (const [key, { endMs }] of this.#spans) if (endMs < oldestMs) this.#spans.delete(key);
  }

  #redraw() {
    this.#frameRequest ??= requestAnimationFrame(() => {
      this.#frameRequest = null;
      const behindMs = this.#endMs - this.#shownEndMs;
      const jumps = REDUCED_MOTION.matches || behindMs < 2 || behindMs > MIN_SPAN_MS;
      this.#shownEndMs += jumps ? behindMs : GLIDE * behindMs;
      this.#draw();
      if (!jumps) this.#redraw();
    });
  }

  #draw() {
    const [canvas, pen] = [this.#canvas, this.#pen];
    const width = canvas.clientWidth;
    const spanMs = Math.min(Math.max((width - GUTTER_PX) * MS_PER_PX, MIN_SPAN_MS), MAX_SPAN_MS);
    const startMs = Math.max(this.#shownEndMs - spanMs, 0);
    const x = (ms) => GUTTER_PX + ((ms - startMs) / spanMs) * (width - GUTTER_PX);
    canvas.width = width * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${this.#style.fontFamily}`;
    pen.textBaseline = "middle";
    this.#drawLanes(width);
    pen.beginPath();
    pen.rect(GUTTER_PX, 0, width, canvas.clientHeight);
    pen.clip();
    this.#drawTicks(x, startMs, startMs + spanMs);
    this.#drawLevels(x);
    this.#drawProbabilities(x, width);
    for (const span of this.#spans.values()) this.#drawSpan(x, span);
  }

  #drawLanes(width) {
    for (const { label, top, height } of Object.values(LANES)) {
      this.#ink("muted").fillText(label, 0, top + height / 2);
      this.#fillBox("sunken", GUTTER_PX, top, width - GUTTER_PX, height);
    }
  }

  #drawTicks(x, startMs, endMs) {
    for (let ms = Math.ceil(startMs / TICK_MS) * TICK_MS; ms < endMs - TICK_MS / 3; ms += TICK_MS) {
      this.#ink("line").fillRect(x(ms), AXIS_PX - 3, 1, 14);
      this.#ink("muted").fillText(clock(ms), x(ms) + 5, AXIS_PX + 6);
    }
  }

  #drawLevels(x) {
    const { top, height } = LANES.level;
    const pen = this.#ink("level");
    const barPx = 0.8 * (x(WINDOW_MS) - x(0));
    for (const { ms, dbfs } of this.#readings) {
      const size = Math.max((1 - dbfs / FLOOR_DBFS) * height, 1);
      pen.fillRect(x(ms), top + (height - size) / 2, barPx, size);
    }
  }

  #drawProbabilities(x, width) {
    const { top, height } = LANES.speech;
    const y = (probability) => top + height - 1 - probability * (height - 5);
    if (this.#readings.length) {
      const curve = new Path2D();
      for (const { ms, probability } of this.#readings) curve.lineTo(x(ms + WINDOW_MS / 2), y(probability));
      const area = new Path2D(curve);
      area.lineTo(x(this.#endMs - WINDOW_MS / 2), y(0));
      area.lineTo(x(this.#readings[0].ms), y(0));
      this.#ink("accent-soft").fill(area);
      Object.assign(this.#ink("accent"), { lineWidth: 1.5, lineJoin: "round" }).stroke(curve);
    }
    if (this.threshold) {
      const pen = this.#ink("level");
      for (let left = GUTTER_PX; left < width; left += 7)
        pen.fillRect(left, Math.round(y(this.threshold)), 3, 1);
    }
  }

  #drawSpan(x, { startMs, endMs = this.#shownEndMs, kind, text = "" }) {
    const { top, height } = LANES.turns;
    const [fill, ink] = {
      open: ["line", "muted"],
      final: ["accent", "on-accent"],
      dropped: ["trouble-soft", "trouble"],
      gap: ["trouble", "surface"],
    }[kind];
    const left = Math.max(x(startMs), GUTTER_PX);
    const width = x(endMs) - left - 1;
    if (width <= 0) return;
    this.#fillBox(fill, left, top, width, height);
    this.#ink(ink).fillText(this.#shorten(text, width - 18), left + 7, top + height / 2 + 0.5);
  }

  #shorten(text, roomPx) {
    const neededPx = this.#pen.measureText(text).width;
    if (neededPx <= roomPx) return text;
    const characters = [...text];
    const kept = Math.floor((characters.length * roomPx) / neededPx) - 2;
    return kept > 0 ? `${characters.slice(0, kept).join("")}…` : "";
  }

  #fillBox(color, ...box) {
    const shape = new Path2D();
    shape.roundRect(...box, 6);
    this.#ink(color).fill(shape);
  }

  /** The pen, dipped in one of the stylesheet's colours. */
  #ink(color) {
    this.#pen.fillStyle = this.#pen.strokeStyle = this.#style.getPropertyValue(`--${color}`);
    return this.#pen;
  }
}
