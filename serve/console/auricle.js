// Streams a microphone or a file to an Auricle server, and plays the server's replies.
// It needs only auricle-worklet.js beside it.

export const MAX_FILE_MB = 25; // A file is decoded whole, which takes many times its size.

const HOME = new URL("..", import.meta.url);
const WORKLET = new URL("auricle-worklet.js", import.meta.url);
const FRAME_MS = 20;
const HEADER_BYTES = 46;
const MAX_RATE_HZ = 96_000;
const TAIL_MS = 200; // The last word is still in the device's buffers when the user stops.
const MAX_IN_FLIGHT_FRAMES = 5_000 / FRAME_MS; // More would only wait in the network's buffers.
const MAX_RETAINED_FRAMES = 120_000 / FRAME_MS;
const REMEMBERED_EVENTS = 4_096;
const OPEN_PATIENCE_S = 60; // A server with no actor to spare starts one first.
const PATIENCE_S = 4; // Audio is acknowledged at least once a second.
const REQUEST_TIMEOUT_MS = 10_000;
const MAX_RETRY_WAIT_MS = 2_000;
const REPLY_RATE_HZ = 24_000;
const REPLY_HEADROOM_S = 0.04; // The audio thread is ahead of the time that this one reads.
const FADE_S = 0.002; // Sound that ends in mid-wave clicks.

const OF_OPEN_ITEM = /^(speech|segment|transcript)\./;
const ENDINGS = /^(segment\.|transcript\.final$)/;
const TOLD_ONCE = /^(speech\.|segment\.|gate\.|turn\.|transcript\.final$|dtmf$)/;
const MICROPHONE_ERRORS = {
  NotAllowedError: ["microphone_denied", "The microphone is blocked. Allow it in this site's settings."],
  NotFoundError: ["no_microphone", "No microphone was found. Connect one and try again."],
};
const CLOSE_CAUSES = {
  shutdown: "The server shut down.",
  abandoned: "The server ended the session, because no audio came.",
};

/** A failure with a stable `code` for programs and a `message` that names the cause for people. */
export class AuricleError extends Error {
  name = "AuricleError";

  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** Starts a session. Call it from a click or a key press, since browsers start audio only then. */
export function listen(options = {}) {
  return new Session(options);
}

/** The server's VAD and transcription profiles. */
export function listProfiles(server) {
  return ask("GET", "v1/profiles", server);
}

/** What the server can do: `voice` is whether it can reply. */
export function getFeatures(server) {
  return ask("GET", "v1/features", server);
}

/**
 * Answers a held final, also after its session: "confirm", "reject", or "alternative" to commit its other
 * reading. Resolves to the decision.
 */
export function endHold(idempotencyKey, answer, server) {
  const action = answer === "alternative" ? "confirm?alternative=true" : answer;
  return ask("POST", `v1/commits/${encodeURIComponent(idempotencyKey)}/${action}`, server);
}

async function ask(method, path, { url = HOME, apiKey } = {}) {
  const send = (path, init) =>
    fetch(endpoint(url, path), { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS), ...init }).catch(
      () => null,
    );
  const response = await send(path, {
    method,
    headers: apiKey ? { Authorization: `Bearer ${utf8(apiKey)}` } : {},
  });
  const body = await response?.json().catch(() => null);
  if (body && response.ok) return body;
  if (body?.type === "error") throw new AuricleError(body.code, body.message);
  // A browser hides a refusal from a foreign page, but not the fact that something answers.
  const isForeign = new URL(url, location.href).origin !== location.origin;
  if (!response && isForeign && (await send("healthz", { mode: "no-cors" }))) {
    throw new AuricleError("forbidden_origin", `${location.origin} is not in AURICLE_ALLOWED_ORIGINS.`);
  }
  throw new AuricleError("unreachable", `No Auricle server answers at ${endpoint(url, "")}.`);
}

/** A session that outlives its connections, and the process that serves it. */
class Session {
  /** Resolves to the `session.closed` event, or to null if given up; rejects with an AuricleError. */
  finished;
  state = "starting";
  #options;
  #outbox;
  #capture = null;
  #speaker = null;
  #link = null;
  #opened = null;
  #cursor = 0;
  #repeats = new Repeats();
  #patienceS = PATIENCE_S;
  #failure = null;
  #stopping = false;
  #outcome = Promise.withResolvers();

  constructor({ url = HOME, bufferMs = 60_000, ...options }) {
    this.#options = { url, ...options };
    this.#outbox = new Outbox(bufferMs / FRAME_MS);
    const abort = () => this.abort();
    addEventListener("pagehide", abort);
    this.finished = this.#outcome.promise.finally(() => removeEventListener("pagehide", abort));
    this.#run().catch((error) => this.#end(error));
  }

  /** Takes `vadProfile`, `transcriptionProfile`, `vad` and `transcription`, as `listen` does. */
  configure({ vad, transcription, ...names }) {
    this.#tell({ type: "session.configure", ...profileFields(names), vad, transcription });
  }

  /** Ends the open turn now. */
  commit() {
    this.#tell({ type: "turn.commit" });
  }

  /** Throws the open turn away. */
  clear() {
    this.#tell({ type: "turn.clear" });
  }

  /**
   * Says what the next turn should be: "digits", "yes_no", or "words" with a list. Null takes it back.
   * Digits may have a `length`, and be a `card`'s.
   */
  expect(kind = null, words = [], { length, card } = {}) {
    this.#tell({ type: "turn.expect", kind, words, length, card });
  }

  /** Stops capturing and playing. The last words are still transcribed; returns `finished`. */
  stop() {
    if (!this.#capture) this.abort();
    else if (!this.#stopping) {
      this.#stopping = true;
      this.#speaker?.close();
      this.#updateState();
      sleep(TAIL_MS)
        .then(() => this.#capture.close())
        .then(() => this.#tell({ type: "session.close" }));
    }
    return this.finished;
  }

  /** Ends at once, without the words that are still on their way. */
  abort() {
    this.#link?.send({ type: "session.close" }); // Otherwise the server waits to be resumed.
    this.#end(null);
  }

  get #isClosed() {
    return this.state === "closed";
  }

  async #run() {
    this.#capture = await Capture.open(this.#options.source, {
      onFrame: (frame) => {
        this.#outbox.addFrame(frame);
        this.#flush();
      },
      onPause: () => this.#updateState(),
      onEnd: (error) => {
        this.#failure ??= error;
        if (error || !this.#speaker) this.stop(); // The reply to a file's last words is yet to come.
      },
    }).catch(async (error) => {
      if (error.code === "no_worklet") await listProfiles(this.#options); // The server may be why.
      throw error;
    });
    if (this.#isClosed) return this.#capture.close();
    if (this.#options.reply) this.#speaker = new Speaker(REPLY_RATE_HZ);
    this.#updateState();
    await this.#connect(this.#openRequest(), OPEN_PATIENCE_S);
    if (this.#opened) await this.#keepResuming();
    if (this.#isClosed) return;
    if (this.#opened) throw new AuricleError("unreachable", "The connection was lost for good.");
    await listProfiles(this.#options); // A WebSocket cannot tell why it was refused. This can.
    throw new AuricleError("unreachable", "The server answers, but no WebSocket gets through to it.");
  }

  #openRequest() {
    const { vad, transcription, meter, audioConsent: audio_consent } = this.#options;
    const contract = { ...this.#capture.format, ...profileFields(this.#options) };
    const reply_rate_hz = this.#speaker?.rateHz;
    return { type: "session.open", contract, vad, transcription, meter, reply_rate_hz, audio_consent };
  }

  /** Returns when the session has ended, or has been out of reach for longer than the server keeps it. */
  async #keepResuming() {
    let [lostAt, waitMs] = [performance.now(), 100];
    while (performance.now() - lostAt < 1000 * this.#opened.resume_window_s) {
      await sleep(waitMs * (0.5 + Math.random() / 2));
      if (this.#isClosed) return;
      const { session_id, token } = this.#opened;
      const request = { type: "session.resume", session_id, token, cursor: this.#cursor };
      if (await this.#connect(request, PATIENCE_S)) [lostAt, waitMs] = [performance.now(), 100];
      else waitMs = Math.min(2 * waitMs, MAX_RETRY_WAIT_MS);
    }
  }

  /** Lasts as long as one connection. Returns whether the server took it. */
  async #connect(request, patienceS) {
    const link = new Link(this.#options, request, patienceS, {
      onEvent: (event) => this.#receive(event),
      onAudio: (pcm) => this.#speaker?.play(pcm),
    });
    this.#link = link;
    const fellSilent = await link.closed;
    this.#link = null;
    this.#speaker?.clear();
    // An overloaded server is silent too, and each resume makes it start its decoding again.
    if (fellSilent && link.isOpened) this.#patienceS *= 2;
    this.#updateState();
    return link.isOpened;
  }

  #receive(event) {
    this.#cursor = Math.max(this.#cursor, event.cursor);
    if (!this.#repeats.isNew(event)) return;
    switch (event.type) {
      case "ack":
        this.#link.patienceS = this.#patienceS = PATIENCE_S;
        this.#outbox.acknowledge(event);
        return this.#flush();
      case "session.opened":
        this.#opened = event;
        this.#link.patienceS = this.#patienceS;
        this.#outbox.rewind(event.ack);
        this.#flush();
        break;
      case "reply.clear":
        this.#speaker?.clear();
        break;
      case "session.closed":
        if (event.reason !== "requested") {
          this.#failure ??= new AuricleError(
            event.reason,
            CLOSE_CAUSES[event.reason] ?? "The session ended.",
          );
        }
        this.#end(this.#failure ?? event);
        break;
      case "error":
        if (event.code === "fenced") return; // An overdue attempt of our own took over: resume again.
        if (this.#opened && !this.#link.isOpened && event.retry_after_s) return; // Resume again.
        if (!event.fatal) break;
        this.#failure = new AuricleError(event.code, event.message);
        if (!event.cursor) this.#end(this.#failure); // With a cursor, the last finals are yet to come.
    }
    this.#updateState();
    this.#options.onEvent?.(event);
  }

  #tell(message) {
    this.#outbox.addMessage(message);
    this.#flush();
  }

  #flush() {
    if (!this.#link?.isOpened) return;
    for (const item of this.#outbox.take()) {
      this.#link.send(item.samples ? encodeFrame(item, this.#opened.epoch) : item);
    }
  }

  #end(outcome) {
    this.#link?.close();
    this.#capture?.close();
    this.#speaker?.close();
    if (outcome instanceof Error) this.#outcome.reject(outcome);
    else this.#outcome.resolve(outcome);
    this.#setState("closed");
  }

  #updateState() {
    if (!this.#capture) return;
    if (this.#opened && !this.#link?.isOpened) this.#setState("reconnecting");
    else if (this.#stopping) this.#setState("finishing");
    else if (!this.#opened) this.#setState("connecting");
    else this.#setState(this.#capture.isPaused ? "paused" : "live");
  }

  #setState(state) {
    if (this.#isClosed || state === this.state) return;
    this.state = state;
    queueMicrotask(() => this.#options.onState?.(state)); // So that a fault in it cannot unwind our code.
  }
}

/** One WebSocket. It closes itself when the server falls silent, which a browser takes minutes to notice. */
class Link {
  /** Resolves to whether silence ended it. */
  closed;
  isOpened = false;
  patienceS;
  #socket;
  #watchdog;
  #resolve;
  #silentS = 0; // Counted in ticks, so that a page that was frozen does not blame the server.

  constructor({ url, apiKey }, request, patienceS, { onEvent, onAudio }) {
    const address = endpoint(url, "v1/sessions").replace(/^http/, "ws");
    const keys = apiKey ? [`auricle-key.${base64url(apiKey)}`] : [];
    this.patienceS = patienceS;
    this.closed = new Promise((resolve) => (this.#resolve = resolve));
    this.#socket = new WebSocket(address, ["auricle", ...keys]);
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => this.send(request);
    this.#socket.onclose = () => this.close();
    this.#socket.onmessage = ({ data }) => {
      this.#silentS = 0;
      if (data instanceof ArrayBuffer) return onAudio(data);
      const event = JSON.parse(data);
      this.isOpened ||= event.type === "session.opened";
      onEvent(event);
    };
    this.#watchdog = setInterval(() => this.#watch(), 1000);
  }

  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(message instanceof ArrayBuffer ? message : JSON.stringify(message));
  }

  close() {
    clearInterval(this.#watchdog);
    this.#socket.close();
    this.#resolve(this.#silentS > this.patienceS);
  }

  #watch() {
    if (++this.#silentS > this.patienceS) this.close();
    else if (this.#silentS > 1 && this.isOpened) this.send({ type: "session.keepalive" });
  }
}

/** The frames and messages that the server may yet need, numbered and in order. */
class Outbox {
  #retained = []; // Received, but needed again if the session's process dies.
  #inFlight = [];
  #unsent = [];
  #sequenceNo = 0;
  #messageNo = 0;
  #everReceived = 0; // Frames below it that go out again do not count against the capacity.
  #capacity;

  constructor(capacity) {
    this.#capacity = capacity;
  }

  /** When full, the oldest unsent frame makes room. The server misses its number, and reports a gap. */
  addFrame(frame) {
    const isFresh = (item) => item.samples && item.sequenceNo >= this.#everReceived;
    if ([...this.#inFlight, ...this.#unsent].filter(isFresh).length >= this.#capacity) {
      const oldest = this.#unsent.findIndex(isFresh);
      if (oldest >= 0) this.#unsent.splice(oldest, 1);
    }
    this.#unsent.push({ ...frame, sequenceNo: this.#sequenceNo++ });
  }

  addMessage(message) {
    this.#unsent.push({ ...message, message_no: ++this.#messageNo });
  }

  take() {
    const items = this.#unsent.splice(0, MAX_IN_FLIGHT_FRAMES - this.#inFlight.length);
    this.#inFlight.push(...items);
    return items;
  }

  /** The `ack` of a recovered session covers less than the last one did. */
  acknowledge({ tracks: [{ received, safe_to_discard }], message_no }) {
    const isPending = (item) => (item.samples ? item.sequenceNo >= received : item.message_no > message_no);
    const sent = [...this.#retained, ...this.#inFlight];
    const taken = sent.filter((item) => !isPending(item));
    // A message goes with the frame after it: only then has a checkpoint surely taken it in.
    const lastSafe = taken.findLastIndex((item) => item.samples && item.sequenceNo < safe_to_discard);
    this.#retained = taken.slice(lastSafe + 1).slice(-MAX_RETAINED_FRAMES);
    this.#inFlight = sent.filter(isPending);
    this.#everReceived = Math.max(this.#everReceived, received);
  }

  /** For a new connection: what `ack` does not cover goes out again. */
  rewind(ack) {
    this.acknowledge(ack);
    this.#unsent.unshift(...this.#inFlight.splice(0));
  }
}

/** A recovered session hears the audio since its checkpoint again, and reports on it again. */
class Repeats {
  #epochs = new Map();

  isNew({ type, epoch, item_id, at_ms, digit }) {
    // An item ends once, even if it ends in another way when it is heard again.
    if (OF_OPEN_ITEM.test(type) && this.#epochs.has(["ended", item_id].join())) return false;
    if (!TOLD_ONCE.test(type)) return true;
    const key = (item_id ? [ENDINGS.test(type) ? "ended" : type, item_id] : [type, at_ms, digit]).join();
    if (!this.#epochs.has(key)) this.#epochs.set(key, epoch);
    const isFirst = this.#epochs.get(key) === epoch;
    if (this.#epochs.size > REMEMBERED_EVENTS) this.#epochs.delete(this.#epochs.keys().next().value);
    return isFirst;
  }
}

/** Turns a source into frames, timed by the audio clock. */
class Capture {
  format;
  #context;
  #source;
  #closing = null;
  #clockMs = 0;
  #pausedAt = null;

  static async open(input, handlers) {
    const source = await (input instanceof Blob ? fileSource(input) : streamSource(input));
    const capture = new Capture(source);
    try {
      await capture.#start(handlers);
    } catch (error) {
      capture.close();
      throw error;
    }
    return capture;
  }

  constructor(source) {
    this.#source = source;
    this.#context = new AudioContext({ sampleRate: source.rateHz });
    if (this.#context.sampleRate > MAX_RATE_HZ) {
      this.#context.close();
      this.#context = new AudioContext({ sampleRate: 48_000 });
    }
  }

  get isPaused() {
    return this.#context.state !== "running";
  }

  close() {
    this.#source.release?.();
    return (this.#closing ??= this.#context.close());
  }

  async #start({ onFrame, onPause, onEnd }) {
    const context = this.#context;
    await context.audioWorklet.addModule(WORKLET).catch(() => {
      throw new AuricleError("no_worklet", `${WORKLET} could not be loaded.`);
    });
    const channels = Math.min(this.#source.channels, 2);
    const frameLength = Math.round((context.sampleRate * FRAME_MS) / 1000);
    const durationMs = (1000 * frameLength) / context.sampleRate;
    this.format = {
      codec: "pcm_s16le",
      sample_rate_hz: context.sampleRate,
      channels,
      frame_duration_ms: durationMs,
    };
    const framer = new AudioWorkletNode(context, "auricle-framer", {
      channelCount: channels,
      channelCountMode: "explicit",
      processorOptions: { frameLength },
    });
    framer.port.onmessage = ({ data: samples }) => {
      onFrame({ samples, captureMs: this.#clockMs, durationMs });
      this.#clockMs += durationMs;
    };
    context.onstatechange = () => {
      this.#accountForPause();
      onPause();
    };
    framer.connect(context.destination); // It is silent, but some browsers run only what is connected.
    this.#source.start(context, onEnd).connect(framer);
    this.#accountForPause();
  }

  /** The audio clock stands still while the browser holds audio back, as during a phone call. */
  #accountForPause() {
    if (this.#closing) return;
    if (this.isPaused) {
      if (this.#clockMs) this.#pausedAt ??= performance.now();
      addEventListener("click", () => this.#closing ?? this.#context.resume(), { once: true });
    } else if (this.#pausedAt !== null) {
      this.#clockMs += performance.now() - this.#pausedAt;
      this.#pausedAt = null;
    }
  }
}

/**
 * Plays mono 16-bit PCM on the default output, which is the one that the echo canceller listens to.
 * Its context runs at the audio's own rate, since chunks resampled one by one click where they meet.
 */
class Speaker {
  rateHz;
  #context;
  #output = null; // All that is scheduled passes through it, and so can be silenced at once.
  #nextSample = 0;
  #closing = null;

  constructor(rateHz) {
    this.rateHz = rateHz;
    this.#context = new AudioContext({ sampleRate: rateHz });
    this.#context.onstatechange = () => this.clear();
  }

  play(pcm) {
    const [context, rateHz] = [this.#context, this.rateHz];
    if (this.#closing) return;
    if (context.state !== "running") return void context.resume().catch(() => {}); // Later would be too late.
    const samples = Float32Array.from(new Int16Array(pcm), (sample) => sample / 0x8000);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: rateHz });
    buffer.copyToChannel(samples, 0);
    if (this.#nextSample <= context.currentTime * rateHz) {
      this.#nextSample = Math.ceil((context.currentTime + REPLY_HEADROOM_S) * rateHz);
    }
    const chunk = new AudioBufferSourceNode(context, { buffer });
    chunk.connect((this.#output ??= new GainNode(context))).connect(context.destination);
    chunk.start(this.#nextSample / rateHz);
    this.#nextSample += samples.length;
  }

  /** Drops what has not been played. */
  clear() {
    this.#output?.gain.setTargetAtTime(0, this.#context.currentTime, FADE_S);
    [this.#output, this.#nextSample] = [null, 0];
  }

  close() {
    this.#closing ??= this.#context.close();
  }
}

/** The page's own MediaStream, which stays open afterwards, or else the microphone. */
async function streamSource(given) {
  requireSecureContext();
  const stream = given ?? (await openMicrophone());
  const [track] = stream.getAudioTracks();
  if (track?.readyState !== "live") throw new AuricleError("no_microphone", "The stream has no live audio.");
  const { sampleRate, channelCount = 1 } = track.getSettings();
  return {
    rateHz: sampleRate,
    channels: channelCount,
    start(context, onEnd) {
      const lost = () => onEnd(new AuricleError("microphone_lost", "The microphone was disconnected."));
      track.addEventListener("ended", lost);
      return context.createMediaStreamSource(stream);
    },
    release: () => given ?? track.stop(),
  };
}

function openMicrophone() {
  // Echo cancellation keeps an agent's voice out. The other two change the speech itself.
  const audio = { echoCancellation: true, noiseSuppression: false, autoGainControl: false };
  return navigator.mediaDevices.getUserMedia({ audio }).catch(({ name, message }) => {
    const other = ["microphone_failed", `The microphone did not start (${message}). Is it in use elsewhere?`];
    throw new AuricleError(...(MICROPHONE_ERRORS[name] ?? other));
  });
}

/** Plays the file aloud, so it arrives in real time as speech would. */
async function fileSource(file) {
  requireSecureContext();
  const name = file.name ?? "The file";
  if (file.size > MAX_FILE_MB * 1e6) {
    throw new AuricleError("too_large", `${name} is over the limit of ${MAX_FILE_MB} MB.`);
  }
  const buffer = await file
    .arrayBuffer()
    .then((bytes) => new OfflineAudioContext(1, 1, 48_000).decodeAudioData(bytes))
    .catch(() => {
      throw new AuricleError("not_audio", `${name} is not audio that this browser can play.`);
    });
  return {
    rateHz: buffer.sampleRate,
    channels: buffer.numberOfChannels,
    start(context, onEnd) {
      const player = new AudioBufferSourceNode(context, { buffer });
      player.onended = () => onEnd(null);
      player.connect(context.destination);
      player.start();
      return player;
    },
  };
}

function requireSecureContext() {
  if (!isSecureContext) {
    throw new AuricleError("insecure_origin", "Browsers capture audio only over HTTPS or on localhost.");
  }
}

/** The session id stays all zero, which means this connection's session, and so does the track. */
function encodeFrame({ sequenceNo, captureMs, durationMs, samples }, epoch) {
  const frame = new ArrayBuffer(HEADER_BYTES + samples.byteLength);
  const header = new DataView(frame);
  header.setUint32(16, epoch, true);
  header.setBigUint64(20, BigInt(sequenceNo), true);
  header.setFloat64(28, captureMs, true);
  header.setFloat32(36, durationMs, true);
  header.setUint32(42, samples.byteLength, true);
  new Int16Array(frame, HEADER_BYTES).set(samples);
  return frame;
}

function profileFields({ vadProfile, transcriptionProfile }) {
  return { vad_profile: vadProfile, transcription_profile: transcriptionProfile };
}

function endpoint(url, path) {
  return new URL(`${String(url).replace(/\/$/, "")}/${path}`, location.href).href;
}

/** One character for each byte, as headers and `btoa` want. */
function utf8(text) {
  return String.fromCharCode(...new TextEncoder().encode(text));
}

function base64url(text) {
  return btoa(utf8(text)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
