"""A voice source on Piper, a local text-to-speech model. From this folder:

    pip install piper-tts
    CUSTOM_LLM_SHARED_SECRET=... auricle serve --voice-source piper_voice:reply

It speaks the assistant's messages and repeats the user's. Put your own agent in `answer`.
"""

import asyncio
import re
from collections.abc import AsyncGenerator

from huggingface_hub import hf_hub_download
from piper import PiperVoice

from auricle.speech.clips import Clip, ClipLibrary, Conversation

MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")

# Loaded when the server starts, so that no caller waits for it.
model, config = (hf_hub_download("rhasspy/piper-voices", name) for name in (MODEL, f"{MODEL}.json"))
voice = PiperVoice.load(model, config)


async def answer(conversation: Conversation) -> str:
    return f"You said: {conversation.text[:300]}"


async def reply(conversation: Conversation, clips: ClipLibrary) -> AsyncGenerator[Clip]:
    text = conversation.text if conversation.verbatim else await answer(conversation)
    for sentence in SENTENCE_END.split(text):  # The first plays while the next is made.
        # In a thread, because every call on this server shares the event loop.
        if pcm := await asyncio.to_thread(synthesize, sentence):
            yield Clip(sentence, pcm, voice.config.sample_rate)


def synthesize(sentence: str) -> bytes:
    return b"".join(chunk.audio_int16_bytes for chunk in voice.synthesize(sentence))
