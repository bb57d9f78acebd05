// Connects the page's controls to a session, and the session's events to the views.

import { endHold, getFeatures, listen, listProfiles, MAX_FILE_MB } from "./auricle.js";
import { Choices } from "./choices.js";
import { LatencySummary } from "./latency.js";
import { hideNotice, showNotice } from "./notice.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { byId } from "./view.js";

const STATUS = {
  locked: "Key needed",
  offline: "Offline",
  ready: "Ready",
  starting: "Starting",
  connecting: "Connecting",
  live: "Listening",
  paused: "Paused: tap to go on",
  reconnecting: "Reconnecting",
  finishing: "Finishing",
};
const BLOCKED_STATES = {
  unauthorized: "locked",
  unreachable: "offline",
  shutdown: "offline",
  forbidden_origin: "offline",
};

const timeline = new Timeline();
const transcript = new Transcript((key, answer) => endHold(key, answer, { apiKey }));
const views = [timeline, transcript, new LatencySummary()];
const choices = new Choices((options) => session?.configure(options));
let apiKey = "";
let session = null;
let stopping = false;
let shownSessionId = null;
let reconnects = 0;

async function connect() {
  try {
    const [profiles, features] = await Promise.all([listProfiles({ apiKey }), getFeatures({ apiKey })]);
    choices.offer(profiles, features);
    byId("reply-choice").hidden = !features.voice;
    byId("reply").checked &&= features.voice;
    const focusWasInNotice = byId("notice").contains(document.activeElement);
    hideNotice();
    showState("ready");
    if (focusWasInNotice) byId("toggle").focus();
  } catch (error) {
    fail(error);
  }
}

/** Runs one session on the file, or without one on the microphone. */
async function transcribe(file) {
  hideNotice();
  byId("source").textContent = file ? `Playing ${file.name}` : "From the microphone";
  session = listen({
    apiKey,
    source: file,
    meter: true,
    reply: byId("reply").checked,
    ...choices.options,
    onEvent: showEvent,
    onState: showState,
  });
  showState(session.state);
  const error = await session.finished.then(
    () => null,
    (error) => error,
  );
  [session, stopping] = [null, false];
  timeline.interrupt();
  transcript.interrupt();
  if (error) fail(error);
  else showState("ready");
}

function toggle(click) {
  if (click.detail > 1) return; // A double click on Stop must not give up the last words.
  if (!session) return transcribe();
  if (stopping) return session.abort();
  stopping = true;
  session.stop();
  showState(session.state);
}

function fail(error) {
  const state = BLOCKED_STATES[error.code] ?? "ready";
  showState(state);
  showNotice(state === "locked" && !apiKey ? { code: "key_needed" } : error);
  byId("retry").hidden = state !== "offline";
}

function showState(state) {
  if (state === "closed") return; // What follows depends on how the session ended.
  const blocked = Object.values(BLOCKED_STATES).includes(state);
  document.body.dataset.state = state;
  document.body.classList.toggle("running", session !== null);
  byId("status").textContent = STATUS[state];
  byId("toggle-label").textContent = stopping ? "Stop without waiting" : session ? "Stop" : "Start listening";
  for (const id of ["toggle", "pick", "choices"]) byId(id).disabled = blocked;
  byId("commit").disabled = stopping;
  byId("reply").disabled = blocked || session !== null; // A session asks for replies when it opens.
}

function showEvent(event) {
  if (event.type === "playback" && stopping) return; // The server plays on, but nobody hears it.
  if (event.type === "session.opened") showConnection(event);
  if (event.type === "session.configured") showThreshold(event);
  for (const view of views) view.show(event);
}

function showThreshold({ vad_profile }) {
  timeline.threshold = choices.find("vad", vad_profile)?.threshold;
}

function showConnection({ session_id, contract }) {
  if (session_id === shownSessionId) {
    reconnects++;
    transcript.note("The connection dropped, and the session was resumed.");
  } else {
    [shownSessionId, reconnects] = [session_id, 0];
    for (const view of views) view.reset();
  }
  showThreshold(contract);
  byId("format").textContent =
    `${contract.sample_rate_hz / 1000} kHz ${contract.channels === 1 ? "mono" : "stereo"}`;
  byId("session-id").textContent = session_id;
  byId("reconnects").textContent = reconnects;
}

function acceptDrops() {
  const canPlay = ({ dataTransfer }) =>
    document.body.dataset.state === "ready" && dataTransfer.types.includes("Files");
  // Left to itself, the browser would leave the page to open the file.
  document.ondragover = (event) => {
    event.preventDefault();
    event.dataTransfer.dropEffect = canPlay(event) ? "copy" : "none";
    byId("dropzone").hidden = !canPlay(event);
  };
  byId("dropzone").ondragleave = () => (byId("dropzone").hidden = true);
  document.ondrop = (event) => {
    event.preventDefault();
    byId("dropzone").hidden = true;
    if (canPlay(event)) transcribe(event.dataTransfer.files[0]);
  };
}

byId("file-limit").textContent = MAX_FILE_MB;
byId("toggle").onclick = toggle;
byId("commit").onclick = () => session.commit();
byId("retry").onclick = connect;
byId("pick").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  if (target.files.length && !session) transcribe(target.files[0]);
  target.value = ""; // So that the same file can be picked again.
  byId("toggle").focus();
};
byId("key-form").onsubmit = (event) => {
  event.preventDefault();
  apiKey = byId("key").value.trim();
  connect();
};
acceptDrops();
connect();
