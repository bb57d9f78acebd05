// The banner that says what went wrong, and offers the way out.

import { byId } from "./view.js";

const TITLES = {
  key_needed: "This server needs its API key.",
  unauthorized: "Wrong API key.",
  unreachable: "The server is out of reach.",
  forbidden_origin: "The server refuses this page.",
  unknown_session: "The session could not be resumed.",
  no_voice: "The server cannot reply.",
  busy: "The server is busy.",
  insecure_origin: "This page is not secure.",
  microphone_denied: "No access to the microphone.",
  no_microphone: "No microphone.",
  not_audio: "That file cannot be played.",
  too_large: "That file is too large.",
};
const ADVICE = {
  key_needed: "It is the value of AURICLE_API_KEY, and this page forgets it when you leave.",
  unauthorized: "Enter the value of the server's AURICLE_API_KEY.",
};

export function showNotice({ code, message }) {
  const asksForKey = code in ADVICE;
  byId("notice").hidden = false;
  byId("notice").dataset.code = code;
  byId("notice-title").textContent = TITLES[code] ?? "The session has ended.";
  byId("notice-text").textContent = ADVICE[code] ?? message;
  byId("key-form").hidden = !asksForKey;
  if (asksForKey) {
    byId("key").focus();
    byId("key").select();
  }
}

export function hideNotice() {
  byId("notice").hidden = true;
}
