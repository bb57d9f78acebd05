import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.speech.evaluation.text import difference, error_rate, errors, units


@pytest.mark.parametrize(
    ("said", "heard", "language"),
    [
        ("MISTER HALE PAID TWENTY DOLLARS", "Mr. Hale paid $20.", "en"),
        ("491-617-7763", "4 9 1 6 1 7 7 7 6 3", "en"),
        ("call (415) 555-0132", "Call 415.555.0132.", "en"),
        ("+1 415 555 0132", "one four one five, triple five, oh one three two", "en"),
        ("code 0042", "Code zero zero four two.", "en"),
        ("seat two one", "Seat 2, 1.", "en"),
        ("le 06 12 34 56 78", "le 0612345678", "fr"),
        ("电话一三八，零零一三，八零零零", "电话138-0013-8000", "zh"),
        ("一万两千五百点五元", "1万2500.5元", "zh"),
        ("两千五百块", "2500塊。", "zh"),
        ("两千五", "2,500", "zh"),
        ("二零二四年三月", "2024年3月", "zh"),
        ("增长了百分之十二点五", "增长了12.5%", "zh"),
        ("三点五亿元", "3.5亿元", "zh"),
        ("电话幺三八零零幺三八零零零", "电话 13800138000", "zh"),
        ("我有二十个 iPhone twenty dollars", "我有20个iphone, $20", None),
    ],
)
def test_spellings_of_the_same_words_are_no_error(said, heard, language):
    assert units(said, language) == units(heard, language)


def test_mixed_text_counts_chinese_by_character_and_english_by_word():
    assert units("请打开 Google Maps，谢谢", "zh") == "请 打 开 google maps 谢 谢"
    assert error_rate(["打开 Google Maps"], ["打开 Google Naps"], "zh") == 25
    assert error_rate(["三百块"], ["400块"], "zh") == pytest.approx(100 / 3)


def test_one_wrong_digit_of_ten_is_one_error():
    assert error_rate(["415-555-0132"], ["4155550182"], "en") == 10


def test_other_languages_keep_their_accents_and_words():
    assert units("Il a dû partir, Mr. Côté.", "fr") == "il a dû partir mr côté"


def test_the_difference_names_each_change():
    assert list(difference("a b c", "a x")) in (
        [("equal", ["a"], ["a"]), ("substitute", ["b"], ["x"]), ("delete", ["c"], [])],
        [("equal", ["a"], ["a"]), ("delete", ["b"], []), ("substitute", ["c"], ["x"])],
    )
    assert (errors("a b", ""), errors("", "a"), errors("", "")) == (2, 1, 0)


@given(st.text("0123456789.,%点零一两十百万亿年 ak", max_size=40))
def test_any_run_of_numerals_is_scored_without_figures_beside_chinese(text):
    assert units(f"好{text}", "zh").startswith("好")
