// The gate's word on one final: its verdict, reasons and key entities, and the way to end a hold.

import { clock, element } from "./view.js";

const LABELS = { commit: "Committed", confirm: "Held", reject: "Rejected" };
const TICK_MS = 250;
const NO_RIGHT =
  "The console's key cannot answer holds on this server. Use the API, with the server's AURICLE_COMMIT_KEY.";

export class Verdict {
  #row;
  #endHold;
  #badge = element("b", "badge");
  #entities = element("p", "entities");
  #reasons = element("p", "reasons");
  #problem = element("p", "problem");
  #hold = null;
  #doubts = [];

  /** `row` shows the final. `endHold(key, answer)` resolves to the decision that follows. */
  constructor(row, endHold) {
    [this.#row, this.#endHold] = [row, endHold];
    this.#problem.ariaLive = "polite";
  }

  /** A hold's outcome may come twice: as the answer to a button, and as an event. */
  show(decision) {
    const { verdict, reasons } = decision;
    if (!this.#badge.isConnected) this.#attach();
    this.#showReading(decision);
    this.#row.dataset.verdict = verdict;
    this.#badge.textContent = LABELS[verdict];
    this.#reasons.textContent = [...this.#doubts, ...reasons].map(({ message }) => message).join(" ");
    if (verdict === "confirm") this.#openHold(decision);
    else this.#closeHold("");
  }

  #attach() {
    this.#row.querySelector(".hint").prepend(this.#badge);
    this.#row.append(element("div", "verdict", this.#entities, this.#reasons, this.#problem));
  }

  /** A hold's outcome may have its other reading. */
  #showReading({ text, entities }) {
    this.#row.querySelector(".text").replaceChildren(...marked(text, entities));
    this.#entities.replaceChildren(...entities.map(chip));
  }

  #openHold({ idempotency_key, reasons, alternative, decided_at_ms, expires_at_ms }) {
    const button = (label, className, answer) =>
      Object.assign(element("button", className, label), {
        onclick: () => this.#answer(idempotency_key, answer),
      });
    const buttons = [button("Confirm", "primary", "confirm"), button("Reject", "", "reject")];
    if (alternative) buttons.splice(1, 0, button("Use the other reading", "", "alternative"));
    const timeLeft = element("span", "time-left");
    this.#doubts = reasons;
    this.#hold = element("div", "hold", ...buttons, timeLeft);
    this.#problem.before(this.#hold);

    const deadline = Date.now() + expires_at_ms - decided_at_ms; // The server's clock may differ from ours.
    const tick = () => {
      if (!timeLeft.isConnected) return;
      if (Date.now() >= deadline) return this.#closeHold("The time to answer is over.");
      timeLeft.textContent = `${clock(deadline - Date.now())} left`;
      setTimeout(tick, TICK_MS);
    };
    tick();
  }

  #closeHold(problem) {
    if (this.#hold?.contains(document.activeElement)) this.#row.parentElement?.focus({ preventScroll: true });
    this.#hold?.remove();
    this.#hold = null;
    this.#problem.textContent = problem;
  }

  async #answer(key, answer) {
    this.#problem.textContent = "";
    try {
      this.show(await this.#endHold(key, answer));
    } catch ({ code, message }) {
      if (code === "not_held") this.#closeHold(message);
      else if (this.#hold) {
        this.#problem.textContent = ["unauthorized", "forbidden_scope"].includes(code) ? NO_RIGHT : message;
      }
    }
  }
}

/** Spans count code points, and a term's may overlap another's. */
function marked(text, entities) {
  const characters = [...text];
  const cuts = [...new Set([0, ...entities.flatMap(({ span }) => span)])].sort((a, b) => a - b);
  return cuts.map((cut, n) => {
    const part = characters.slice(cut, cuts[n + 1]).join("");
    const isKey = entities.some(({ span: [start, end] }) => start <= cut && cut < end);
    return isKey ? element("mark", "", part) : part;
  });
}

function chip({ kind, value, confidence }) {
  const certainty = confidence?.toFixed(2) ?? "confidence unknown";
  return element("span", "", `${kind} `, element("b", "", value), ` ${certainty}`);
}
