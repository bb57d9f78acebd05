// The choice of profiles and language.

import { byId } from "./view.js";

const KINDS = ["vad", "transcription"];
const LANGUAGES = {
  "As in the profile": {},
  English: { languages: ["en"] },
  "Chinese (简体)": { languages: ["zh"], chinese_script: "simplified" },
  "Chinese (繁體)": { languages: ["zh"], chinese_script: "traditional" },
  "English and Chinese": { languages: ["en", "zh"] },
  "Any language": { languages: [] },
};

export class Choices {
  #profiles = [];

  constructor(onChange) {
    byId("language").append(...Object.keys(LANGUAGES).map((name) => new Option(name)));
    byId("choices").onchange = () => {
      this.#describe();
      onChange(this.options);
    };
  }

  /** As `listen` and `configure` take them. */
  get options() {
    return {
      vadProfile: byId("vad").value,
      transcriptionProfile: byId("transcription").value,
      transcription: LANGUAGES[byId("language").value],
    };
  }

  offer(profiles, features) {
    this.#profiles = profiles;
    for (const kind of KINDS) {
      const select = byId(kind);
      const chosen = this.find(kind, select.value)?.name ?? features[`${kind}_profile`];
      const names = profiles.filter((profile) => profile.kind === kind).map((profile) => profile.name);
      select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
    }
    this.#describe();
  }

  find(kind, name) {
    return this.#profiles.find((profile) => profile.kind === kind && profile.name === name);
  }

  #describe() {
    for (const kind of KINDS) {
      byId(`${kind}-hint`).textContent = this.find(kind, byId(kind).value)?.description;
    }
  }
}
