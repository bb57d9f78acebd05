"""Whisper's tokens."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer

_ENGLISH_ONLY_END = 50256


class Vocabulary:
    """Text tokens come first, then `end`, the other control tokens and the timestamps."""

    def __init__(self, tokenizer_file: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(tokenizer_file))
        find = self.tokenizer.token_to_id
        self.end: int = find("<|endoftext|>")
        self.start: int = find("<|startoftranscript|>")
        self.previous: int = find("<|startofprev|>")
        self.transcribe: int = find("<|transcribe|>")
        self.no_timestamps: int = find("<|notimestamps|>")
        self.no_speech = self.no_timestamps - 1  # Its name varies between releases.
        self.multilingual = self.end != _ENGLISH_ONLY_END
        tokens = range(self.start + 1, find("<|translate|>")) if self.multilingual else [self.start + 1]
        self.languages: dict[str, int] = {self.tokenizer.id_to_token(token)[2:-2]: token for token in tokens}

    def encode(self, text: str) -> list[int]:
        """Skips the tokenizer's first stage, which would turn a user's "<|en|>" into a control token."""
        words = self.tokenizer.pre_tokenizer.pre_tokenize_str(text.encode(errors="ignore").decode())
        return [token.id for word, _ in words for token in self.tokenizer.model.tokenize(word)]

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
