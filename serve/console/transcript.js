// The list of turns and replies, with notes on whatever else happened between them.

import { latencyChart, replyLatency } from "./latency.js";
import { Verdict } from "./verdict.js";
import { byId, clock, element } from "./view.js";

const MAX_ROWS = 200;
const FOLLOW_WITHIN_PX = 8;
const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });
const END_REASONS = {
  commit: "ended by hand",
  idle: "ended when the audio stopped",
  max_length: "cut at the length limit",
  close: "ended with the session",
};
const CANCELLATIONS = { no_speech: "A sound, but no speech.", cleared: "Cleared." };
const REPLY_STATES = {
  started: "Speaking",
  paused: "Paused to listen",
  resumed: "Speaking again",
  finished: "Heard to the end",
  cut: "Cut short: only these words were heard",
  stopped: "Stopped",
};

export class Transcript {
  #list = byId("transcript");
  #openRows = new Map();
  #verdicts = new Map();
  #replyRow = null;
  #following = true;
  #endHold;

  /** The latest row stays in view, unless the reader has scrolled up from it. */
  constructor(endHold) {
    this.#endHold = endHold;
    const list = this.#list;
    let lastTop = 0;
    list.onscroll = () => {
      const atEnd = list.scrollHeight - list.scrollTop - list.clientHeight < FOLLOW_WITHIN_PX;
      this.#following = atEnd || (this.#following && list.scrollTop >= lastTop);
      lastTop = list.scrollTop;
    };
    new ResizeObserver(() => this.#follow()).observe(list);
  }

  reset() {
    this.#list.replaceChildren();
    this.#openRows.clear();
    this.#verdicts.clear();
    this.#replyRow = null;
    this.#following = true;
  }

  show(event) {
    switch (event.type) {
      case "speech.started":
        return this.#draw(event, "partial", line(""));
      case "transcript.partial": {
        const { text, stable_text } = event;
        const stable = element("span", "stable", stable_text);
        return this.#draw(event, "partial", line(event.language, stable, text.slice(stable_text.length)));
      }
      case "transcript.early":
        return this.#draw(event, "partial early", line(event.language, event.text));
      case "transcript.early_withdrawn":
        return this.#openRows.get(event.item_id)?.classList.remove("early");
      case "transcript.final":
        return this.#showFinal(event);
      case "gate.held":
        byId("announcer").textContent = `Held for confirmation: ${event.text}`;
        return this.#showDecision(event);
      case "gate.committed":
      case "gate.rejected":
        return this.#showDecision(event);
      case "playback":
        return this.#showReply(event);
      case "session.opened":
        return this.#stopReply();
      case "segment.cancelled":
        return this.#settle(event, "note", line("", CANCELLATIONS[event.reason]));
      case "segment.superseded":
        return this.#settle(event, "note", line("", "Started over with the new settings."));
      case "segment.timed_out":
        return this.#settle(event, "note trouble", line("", "Timed out: no transcript came for this turn."));
      case "segment.replay_required": {
        const heard = event.heard && ` Heard: “${event.heard}”`;
        return this.#settle(event, "note trouble", line("", `No final. ${event.message}${heard}`));
      }
      case "audio.gap": {
        const [kind, what] = event.missing_frames
          ? ["note trouble", "Audio lost"]
          : ["note", "Capture paused"];
        return this.#draw(event, kind, line("", `${what} for ${(event.duration_ms / 1000).toFixed(1)} s.`));
      }
      case "turn.commit_empty":
        return this.note("There was no turn to end.");
      case "session.configured":
        return this.note(`Now on ${event.vad_profile} and ${event.transcription_profile}.`);
      case "error":
        return this.#draw(event, "note trouble", line("", event.message));
    }
  }

  note(text) {
    this.#draw({}, "note", line("", text));
  }

  /** Marks the turns and the reply whose ending will never come. */
  interrupt() {
    this.#stopReply();
    for (const [item_id, row] of this.#openRows) {
      const heard = row.querySelector(".text").textContent;
      this.#settle({ item_id }, "note trouble", line("", "Unfinished.", heard && ` Heard: “${heard}”`));
    }
  }

  #showFinal(final) {
    const { idempotency_key, language, text, timing } = final;
    byId("announcer").textContent = text;
    const row = this.#settle(final, "final", line(language, text), details(final), latencyChart(timing));
    row.dataset.key = idempotency_key;
    this.#verdicts.set(idempotency_key, new Verdict(row, this.#endHold));
  }

  #showDecision(decision) {
    this.#verdicts.get(decision.idempotency_key)?.show(decision);
    this.#follow();
  }

  #showReply({ state, heard_text, latency_ms }) {
    if (state === "started" || !this.#replyRow) {
      this.#stopReply();
      const latency = latency_ms === null ? [] : [replyLatency(latency_ms)];
      this.#replyRow = this.#draw({}, "reply", line(""), element("p", "hint"), ...latency);
      this.#replyRow.firstChild.textContent = "Agent";
    }
    this.#replyRow.querySelector(".text").textContent = heard_text;
    this.#setReplyState(state);
    if (state === "finished" || state === "cut") this.#replyRow = null;
  }

  /** The row stays open, since a resumed session may yet tell how the reply ended. */
  #stopReply() {
    if (this.#replyRow) this.#setReplyState("stopped");
  }

  #setReplyState(state) {
    this.#replyRow.dataset.playback = state;
    this.#replyRow.querySelector(".hint").textContent = REPLY_STATES[state];
    this.#follow();
  }

  #settle(event, kind, ...content) {
    const row = this.#draw(event, kind, ...content);
    this.#openRows.delete(event.item_id);
    return row;
  }

  /** Redraws the row of the event's item, or adds one. */
  #draw({ item_id, start_ms }, kind, ...content) {
    const row = this.#openRows.get(item_id) ?? this.#addRow(start_ms);
    if (item_id) this.#openRows.set(item_id, row);
    row.className = kind;
    row.replaceChildren(row.firstChild, ...content);
    this.#follow();
    return row;
  }

  /** A hold's buttons do not move from under the pointer, where another hold's could take their place. */
  #follow() {
    const isAiming = this.#list.querySelector(".hold :hover");
    if (this.#following && !isAiming) this.#list.scrollTop = this.#list.scrollHeight;
  }

  #addRow(startMs) {
    if (this.#list.childElementCount >= MAX_ROWS) {
      this.#verdicts.delete(this.#list.firstChild.dataset.key);
      this.#list.firstChild.remove();
    }
    const time = element("span", "time", startMs === undefined ? "" : clock(startMs));
    return this.#list.appendChild(element("li", "", time));
  }
}

function line(language, ...parts) {
  const text = element("p", "text", ...parts);
  if (language) text.lang = language; // It decides the font, and a screen reader's voice.
  return text;
}

function details({ language, confidence, timing, end_reason, missing_ms }) {
  const facts = [
    /^[a-z]{2,3}$/.test(language ?? "") ? LANGUAGE_NAMES.of(language) : language,
    confidence !== null && `confidence ${confidence.toFixed(2)}`,
    timing.first_partial_ms !== null && `first partial ${timing.first_partial_ms} ms`,
    END_REASONS[end_reason],
    missing_ms && `${missing_ms} ms of audio lost`,
  ];
  return element("p", "hint", facts.filter(Boolean).join(" · "));
}
