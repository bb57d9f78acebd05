// Runs on the audio thread for auricle.js: cuts its input into frames of interleaved 16-bit samples.

class Framer extends AudioWorkletProcessor {
  #channels;
  #samples;
  #filled = 0;

  constructor({ channelCount, processorOptions: { frameLength } }) {
    super();
    this.#channels = channelCount;
    this.#samples = new Int16Array(frameLength * channelCount);
  }

  process([input]) {
    const length = input[0]?.length ?? 128; // A source with nothing to play gives no channels at all.
    for (let index = 0; index < length; index++) {
      for (let channel = 0; channel < this.#channels; channel++) {
        const sample = Math.max(-1, Math.min(1, input[channel]?.[index] ?? 0));
        this.#samples[this.#filled++] = Math.round(sample * 0x7fff);
      }
      if (this.#filled === this.#samples.length) {
        this.port.postMessage(this.#samples);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("auricle-framer", Framer);
