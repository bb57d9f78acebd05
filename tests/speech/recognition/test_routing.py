import pytest

from auricle.speech.engines import Expectation, Transcript
from auricle.speech.recognition.routing import Routed
from tests.passes import alone
from tests.speech.recognition.scripted import Scripted, speech, words

LONG = "Well I was hoping that you could send fifty dollars to my sister as soon as you can"


def hear(request, first=(), second=()):
    """Every scripted answer must be asked for, and no other."""
    engines = Scripted(*first), Scripted(*second)
    heard = alone(Routed(*engines).open().read(request))
    assert [engine.answers for engine in engines] == [[], []]
    return heard


def test_sure_english_is_heard_by_the_first_model_alone():
    assert hear(speech(900, is_gated=True), [words("Send it over.")]).second_opinion is None


def test_a_caller_who_spoke_mandarin_is_heard_by_the_second_model_alone():
    assert hear(speech(600, previous_language="zh"), second=[words("你好。", language="zh")]).text == "你好。"


def test_doubtful_english_goes_to_the_second_model_and_both_readings_are_kept():
    heard = hear(speech(900), [words("Sand it over.", 0.6)], [words("Send it over.", 0.7)])
    assert (heard.text, heard.second_opinion) == ("Send it over.", "Sand it over.")


def test_a_word_that_only_the_first_model_heard_is_kept():
    assert hear(speech(300), [words("Two.", 0.5)], [Transcript("")]).text == "Two."


@pytest.mark.parametrize("text", ["No.", "Yes, it is.", "On Monday.", "Pay $50.", "Press seven."])
def test_a_key_fact_gets_a_second_opinion_only_if_an_agent_may_act_on_it(text):
    assert hear(speech(600, is_gated=True), [words(text)], [words("Other.")]).second_opinion == "Other."
    assert hear(speech(600), [words(text)]).second_opinion is None


def test_of_a_long_turn_the_second_model_hears_only_the_key_fact_and_only_once():
    second = Scripted(words("hat you could send fifteen dollars to my sis"))
    stream = Routed(Scripted(words(LONG), words(LONG)), second).open()
    for _ in ("early transcript", "final"):
        heard = alone(stream.read(speech(5_400, is_gated=True)))
        assert (heard.text, heard.second_opinion) == (LONG, LONG.replace("fifty", "fifteen"))
    assert len(second.requests[0].audio) < 3 * 16_000


def test_an_english_sentence_that_the_second_model_translated_is_kept_as_spoken():
    english, chinese = words("Please send my package today."), words("请今天寄出包裹谢谢", language="zh")
    assert hear(speech(4_000), [english], [chinese]).text == english.text


def test_a_soft_word_that_the_first_model_took_for_noise_is_still_heard_by_both():
    heard = hear(speech(300), [Transcript(""), words("Four.", 0.6)], [words("Sorry.", 0.5)])
    assert (heard.text, heard.second_opinion) == ("Four.", "Sorry.")


def test_a_lone_word_gets_a_second_opinion():
    assert hear(speech(300, is_gated=True), [words("Or.")], [words("Four.")]).second_opinion == "Four."


def test_a_mixed_sentence_that_the_second_model_put_into_english_is_heard_again_as_chinese():
    sounds = words("What the parents with mama's chemistry lodge", 0.7)
    translated = words("So my parents, my mom is a chemistry teacher.", 0.8)
    mixed = words("我的parents我的妈妈是chemistry老师。", 0.8, language="zh")
    assert hear(speech(2_100), [sounds], [translated, mixed]).text == mixed.text


def test_english_words_that_the_second_model_kept_in_a_chinese_sentence_are_not_cut_out():
    mixed = words("他想read some books吧。", language="zh")
    assert hear(speech(4_000), [words("Then read some books.")], [mixed]).text == mixed.text


@pytest.mark.parametrize("misheard", ["Cero, four, tu, tu, six", "0426"])
def test_of_two_readings_the_one_with_the_expected_digits_is_chosen(misheard):
    request = speech(300, expect=Expectation("digits", length=5))
    assert hear(request, [words(misheard)], [words("04226", 0.5)]).text == "04226"


def test_the_first_groups_of_a_number_are_heard_by_one_model():
    request = speech(300, expect=Expectation("digits", length=10), is_gated=True)
    assert hear(request, [words("415", 0.5)]).text == "415"
