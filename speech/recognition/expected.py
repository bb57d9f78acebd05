"""A second hearing that favours what the agent asked for.

The first hearing knows nothing of the expectation, and stands unless an expected answer explains the audio
better. So a caller who says something else is transcribed as without it.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..engines import Expectation, Request, Transcript, Word
from ..engines.model import Encoded, Tokens, Vocabulary
from ..entities.numerals import numerals, only_digits
from ..entities.scanning import folded
from ..text.spelling import in_script, spelling_of
from ..text.words import split_words
from .answers import Answer, answers_to
from .words import timed_words

LIKELY = 1 / 3
"""With the hint, an answer that was said gets far more than this, and other words far less."""
SURE = 0.7
"""A first hearing above this gives way only to an answer that is surer still."""
MISHEARD_EXTRA_TOKENS = 4
"""A first hearing that is longer than every answer by more is no mishearing of one."""
DISPUTED = 0.5
"""What is left of the confidence in digits on which the two hearings differ."""


@dataclass(frozen=True)
class _Candidate:
    answer: Answer
    language: str
    tokens: Tokens
    probability: float
    """Of all the answers with this meaning."""


@dataclass(frozen=True)
class SecondHearing:
    vocabulary: Vocabulary
    encoded: Encoded
    request: Request
    expectation: Expectation
    first: Transcript

    async def transcript(self) -> Transcript:
        languages = self.encoded.languages
        if answer := await self._one_answer(languages):
            return answer
        return await self._digit_string(languages[0]) if self.expectation.kind == "digits" else self.first

    async def _one_answer(self, languages: Sequence[str]) -> Transcript | None:
        candidates = [each for language in languages for each in await self._candidates(language)]
        best = max(candidates, key=lambda each: each.probability, default=None)
        if not best or best.probability < LIKELY:
            return None
        first_confidence = self.first.confidence or 0
        if not self._was_heard(best.answer) and (
            first_confidence > max(SURE, best.probability) or self._is_part_of_what_was_heard(best.answer)
        ):
            return None
        rivals = [each.probability for each in candidates if each.answer.meaning != best.answer.meaning]
        answers = (answer for language in languages for answer in answers_to(self.expectation, language))
        if any(self._was_heard(answer) and answer.meaning != best.answer.meaning for answer in answers):
            rivals.append(first_confidence)
        confidence = best.probability**2 / (best.probability + max(rivals, default=0))
        text = best.answer.text
        if self.expectation.kind == "yes_no":
            text = in_script(text, self.request.chinese_script)
        return await self._written(text, best.language, confidence, best.tokens)

    async def _candidates(self, language: str) -> list[_Candidate]:
        """The likeliest spelling of each meaning that is not out of the question."""
        answers = answers_to(self.expectation, language)
        spelled = {spelling: answer for answer in answers for spelling in answer.spellings}
        tokens = {text: self.vocabulary.tokens_of(text, language) for text in spelled}
        heard_tokens = len(self.vocabulary.tokens_of(self.first.text, language))
        if not spelled or heard_tokens > max(map(len, tokens.values())) + MISHEARD_EXTRA_TOKENS:
            return []
        scores = await self.encoded.score(list(spelled), self._hints(language), language)
        by_meaning: defaultdict[str, list[str]] = defaultdict(list)
        for text in sorted(scores, key=scores.__getitem__, reverse=True):
            by_meaning[spelled[text].meaning].append(text)
        return [
            _Candidate(spelled[texts[0]], language, tokens[texts[0]], sum(scores[text] for text in texts))
            for texts in by_meaning.values()
        ]

    def _hints(self, language: str) -> list[str]:
        return [answer.spellings[0] for answer in answers_to(self.expectation, language)]

    def _was_heard(self, answer: Answer) -> bool:
        return spelling_of(self.first.text) in map(spelling_of, answer.spellings)

    def _is_part_of_what_was_heard(self, answer: Answer) -> bool:
        """The rest may change everything: "not sure", 不对, "six six"."""
        heard = self.first.text
        if self.expectation.kind == "digits" and len(only_digits(heard) or "") > 1:
            return True
        return any(_word_by_word(spelling) in _word_by_word(heard) for spelling in answer.spellings)

    async def _digit_string(self, language: str) -> Transcript:
        """The hint mends "for to six", but it may miscount repeats, so digits that were heard are kept."""
        first = self.first
        if not any(numerals(folded(first.text))):
            return first
        heard = only_digits(first.text)
        decoding, probabilities = await self.encoded.decode_hinted(self._hints(language), language)
        hinted = only_digits(self.vocabulary.decode(decoding.tokens)) if decoding.finished else None
        if hinted and (hinted == heard or (not heard and len(hinted) >= len(split_words(first.text)))):
            confidence = self._weakest(decoding.tokens, probabilities)
            if heard or confidence >= LIKELY:
                return await self._written(hinted, language, confidence, decoding.tokens)
        if not heard:
            return first
        confidence = DISPUTED * (first.confidence or 0)
        return Transcript(heard, language, confidence, _as_one_word(heard, first.words, confidence))

    def _weakest(self, tokens: Tokens, probabilities: Sequence[float]) -> float:
        """One wrong digit makes the whole string wrong."""
        steps = zip(tokens, probabilities, strict=True)
        return min(each for token, each in steps if self.vocabulary.decode([token]).strip() not in ".,-。、")

    async def _written(self, text: str, language: str, confidence: float, tokens: Tokens) -> Transcript:
        if not self.request.word_timestamps:
            return Transcript(text, language, confidence)
        alignment = await self.encoded.align(tokens, language)
        is_digits = self.expectation.kind == "digits"
        said = self.vocabulary.decode(tokens) if is_digits else text
        words = timed_words(said, tokens, alignment, self.vocabulary, self.request.audio)
        if is_digits:
            return Transcript(text, language, confidence, _as_one_word(text, words, confidence))
        return Transcript(text, language, confidence, tuple(replace(w, confidence=confidence) for w in words))


def _word_by_word(text: str) -> str:
    return "".join(f" {spelling_of(word)} " for word in split_words(text))


def _as_one_word(text: str, words: tuple[Word, ...] | None, confidence: float) -> tuple[Word, ...] | None:
    return words and (Word(text, words[0].start_ms, words[-1].end_ms, confidence),)
