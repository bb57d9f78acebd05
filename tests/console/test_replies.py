"""What comes out of the loudspeaker when the module asks for replies."""

import json

import numpy as np
import pytest

from tests.console.browsing import listen, until, wav

pytestmark = pytest.mark.asyncio(loop_scope="session")

CHUNK_SAMPLES = 480
# It records what the replies' context renders, and plays late, so that something is unplayed on any machine.
TAP = """
    [window.sent, window.played, window.scheduledUntil] = [[], [], 0];
    WebSocket = class extends WebSocket {
        constructor(...request) {
            super(...request);
            this.addEventListener("message", ({ data }) => {
                if (data instanceof ArrayBuffer) sent.push(...new Int16Array(data));
            });
        }
    };
    AudioContext = class extends AudioContext {
        constructor(options) {
            super(options);
            if (this.sampleRate !== 24000) return;
            const [output, tap] = [this.destination, new GainNode(this, { gain: 0x8000 / 0x7fff })];
            window.speaker = Object.defineProperty(this, "destination", { value: tap });
            this.audioWorklet.addModule("/console/auricle-worklet.js").then(() => {
                const options = { channelCount: 1, processorOptions: { frameLength: 128 } };
                const recorder = new AudioWorkletNode(this, "auricle-framer", options);
                recorder.port.onmessage = ({ data }) => played.push(...data);
                tap.connect(recorder).connect(output);
            });
        }
    };
    const { start } = AudioBufferSourceNode.prototype;
    AudioBufferSourceNode.prototype.start = function (when) {
        if (this.context !== window.speaker) return start.call(this, when);
        start.call(this, when + 0.5);
        scheduledUntil = when + 0.5 + this.buffer.duration;
    };"""


def js_bytes(clip):
    """A JavaScript expression for the clip as a WAV file."""
    return f"new Uint8Array({list(wav(clip))}).buffer"


async def give_mouth(page):
    """Replaces the microphone with one that is silent until `speak`."""
    await page.add_init_script("""navigator.mediaDevices.getUserMedia = async () => {
        window.mouth = new MediaStreamAudioDestinationNode(new AudioContext(), { channelCount: 1 });
        return mouth.stream;
    }""")


async def speak(page, clip):
    """Returns when it has been said."""
    await page.wait_for_function("session.state === 'live'")
    await page.evaluate(f"""async () => {{
        const buffer = await mouth.context.decodeAudioData({js_bytes(clip)});
        const voice = new AudioBufferSourceNode(mouth.context, {{ buffer }});
        voice.connect(mouth);
        voice.start();
        await new Promise((resolve) => (voice.onended = () => setTimeout(resolve, 200)));
    }}""")


async def until_a_reply_sounds(page):
    await page.wait_for_function("played.filter(Boolean).length > 12000")


async def expect_a_gapless_start_and_no_end(page):
    await page.wait_for_function("speaker.currentTime > scheduledUntil + 0.1")
    recorded = await page.evaluate("JSON.stringify([sent.splice(0), played.splice(0)])")
    sent, played = map(np.array, json.loads(recorded))
    sent_at, played_at = np.flatnonzero(sent), np.flatnonzero(played)
    assert len(played_at) < len(sent_at) - CHUNK_SAMPLES
    whole = len(played_at) - CHUNK_SAMPLES  # The rest fades out.
    assert np.array_equal(played[played_at[:whole]], sent[sent_at[:whole]])
    gaps = np.count_nonzero(np.diff(played_at[:whole] - sent_at[:whole]))
    assert gaps < whole / CHUNK_SAMPLES / 5, "A busy server may run dry, but not at every chunk."


async def test_a_reply_plays_as_sent_until_speech_or_a_reconnect_drops_the_rest(page, relay):
    await page.add_init_script(TAP)
    await give_mouth(page)
    await listen(page, relay.url, reply=True, vadProfile="manual")
    await speak(page, "yes")
    await page.evaluate("session.commit()")
    await until_a_reply_sounds(page)
    await speak(page, "no")
    await until(page, "reply.clear")
    await expect_a_gapless_start_and_no_end(page)

    await page.evaluate("session.commit()")
    await until_a_reply_sounds(page)
    await relay.cut()
    await until(page, "session.opened", 2)
    await expect_a_gapless_start_and_no_end(page)
    await page.evaluate("session.abort()")
    await page.wait_for_function("speaker.state === 'closed'")


async def test_a_file_waits_for_its_reply_and_stopping_silences_that_first(page, server):
    await page.add_init_script(TAP)
    await page.add_init_script(f"window.source = new Blob([{js_bytes('yes')}])")
    await listen(page, server.url, reply=True)
    await until(page, "playback")
    assert await page.evaluate("session.state") == "live"
    await page.evaluate("session.stop(); window.sounded = scheduledUntil; session.finished")
    assert await page.evaluate("[speaker.state, scheduledUntil - sounded]") == ["closed", 0]
