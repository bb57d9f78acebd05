"""Whisper's tokens."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

from ...errors import AuricleError

_ENGLISH_ONLY_END = 50256


class Vocabulary:
    """Text tokens come first, then `end`, the other control tokens and the timestamps."""

    def __init__(self, tokenizer_file: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self.end = self._find("endoftext")
        self.start = self._find("startoftranscript")
        self.previous = self._find("startofprev")
        self.transcribe = self._find("transcribe")
        self.no_timestamps = self._find("notimestamps")
        self.no_speech = self.no_timestamps - 1  # Its name varies between releases.
        self.multilingual = self.end != _ENGLISH_ONLY_END
        tokens = range(self.start + 1, self._find("translate")) if self.multilingual else [self._find("en")]
        self.languages = {str(self.tokenizer.id_to_token(token))[2:-2]: token for token in tokens}

    def _find(self, name: str) -> int:
        token = self.tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise AuricleError("invalid_model", f"The tokenizer is not Whisper's: it has no <|{name}|>.")
        return token

    def encode(self, text: str) -> list[int]:
        """Skips the tokenizer's first stage, which would turn a user's "<|en|>" into a control token."""
        words = self.tokenizer.pre_tokenizer.pre_tokenize_str(text.encode(errors="ignore").decode())
        return [token.id for word, _ in words for token in self.tokenizer.model.tokenize(word)]

    def tokens_of(self, text: str, language: str) -> tuple[int, ...]:
        return tuple(self.encode(text.replace("，", ",") if language == "zh" else f" {text}".rstrip()))

    def decode(self, tokens: Sequence[int]) -> str:
        """A character with bytes missing comes out as U+FFFD."""
        return self.tokenizer.decode(list(tokens))

    def task(self, language: str) -> list[int]:
        """The tokens that ask for a transcript in `language`."""
        asked = [self.languages[language], self.transcribe] if self.multilingual else []
        return [self.start, *asked, self.no_timestamps]

    def annotations(self) -> list[int]:
        """The brackets and symbols with which Whisper describes sounds instead of words."""
        from faster_whisper.tokenizer import Tokenizer

        return list(Tokenizer(self.tokenizer, multilingual=False).non_speech_tokens)
