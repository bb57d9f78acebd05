from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.speech.engines import Word
from auricle.speech.entities import find_entities

TODAY = date(2025, 3, 12)  # A Wednesday.


def found(text, **options):
    return [(each.kind, each.value) for each in find_entities(text, None, today=TODAY, **options)]


def heard(text):
    """The entities when every character was heard well."""
    return find_entities(text, [Word(each, 0, 1, 0.9) for each in text], today=TODAY)


def cases(**by_kind):
    return [(text, kind, value) for kind, values in by_kind.items() for text, value in values.items()]


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    cases(
        number={
            "I need twenty-three": "23",
            "one coffee please": "1",
            "a hundred and five": "105",
            "two million three thousand": "2003000",
            "three point one four": "3.14",
            "zero point five": "0.5",
            "two and a half million": "2500000",
            "1.5 million": "1500000",
            "1,234.50": "1234.50",
            "1000000": "1000000",
            "minus five": "-5",
            "Oh, two coffees": "2",
            "double oh seven": "007",
            "zero zero four two": "0042",
            "4, 0, 7": "407",
            "code 0042": "0042",
            "4111 1111 1111 1111": "4111111111111111",
            "five pounds of rice": "5",
            "两千五": "2500",
            "一萬零三": "10003",
            "3万5": "35000",
            "1.5万": "15000",
            "328万1138.48": "3281138.48",
            "328 万 1138.48": "3281138.48",
            "1亿2345万6789.01": "123456789.01",
            "2亿3.5万": "200035000",
            "3万零20.5": "30020.5",
            "3万5.5": "30005.5",
            "1,200万": "12000000",
            "1万2500点五": "12500.5",
            "3点5万": "35000",
            "一点五万亿": "1500000000000",
            "三点一四": "3.14",
            "一点五亿": "150000000",
            "我要两杯咖啡": "2",
            "等十分钟": "10",
            "三块蛋糕": "3",
            "验证码是零幺两三": "0123",
            "请按一": "1",
            "１２３": "123",
        },
        amount={
            "$15.50": "15.50 USD",
            "fifteen dollars and fifty cents": "15.50 USD",
            "fifteen dollars fifty, please": "15.50 USD",
            "a dollar fifty": "1.50 USD",
            "ninety-nine cents": "0.99 USD",
            "$1,200.00": "1200 USD",
            "$2.5 million": "2500000 USD",
            "twenty euros": "20 EUR",
            "£3.5": "3.50 GBP",
            "HK$80": "80 HKD",
            "三百块": "300 CNY",
            "转两千五百元给他": "2500 CNY",
            "兩千五塊錢": "2500 CNY",
            "三块五": "3.50 CNY",
            "15块5": "15.50 CNY",
            "十二块三毛四": "12.34 CNY",
            "三元五角二分": "3.52 CNY",
            "三块零五分": "3.05 CNY",
            "五毛钱": "0.50 CNY",
            "一块钱": "1 CNY",
            "统一三百块": "300 CNY",
            "￥300": "300 CNY",
            "叁佰元": "300 CNY",
            "1.5万美元": "15000 USD",
            "一共1万2500.50元。": "12500.50 CNY",
            "¥1万2,500.50": "12500.50 CNY",
            "3千200.5美元": "3200.50 USD",
            "一万2500点5元": "12500.50 CNY",
            "两千五百.50元": "2500.50 CNY",
            "12点5元": "12.50 CNY",
            "1万2500块5": "12500.50 CNY",
            "帮我pay fifty dollars吧": "50 USD",
        },
        date={
            "2024-01-02": "2024-01-02",
            "25/12/2024": "2024-12-25",
            "12/25/98": "1998-12-25",
            "Friday, March 21st": "2025-03-21",
            "March 5": "2025-03-05",
            "January fifth": "2026-01-05",
            "February 29": "2028-02-29",
            "the twenty-first of May, nineteen eighty-four": "1984-05-21",
            "May third two thousand and five": "2005-05-03",
            "June twenty twenty-six": "2026-06",
            "the 3rd of next month": "2025-04-03",
            "the day after tomorrow": "2025-03-14",
            "on Monday": "2025-03-17",
            "last Wednesday": "2025-03-05",
            "Friday next week": "2025-03-21",
            "in two weeks": "2025-03-26",
            "3 days ago": "2025-03-09",
            "二零二四年一月二号": "2024-01-02",
            "2024年12月25日": "2024-12-25",
            "明年三月十五": "2026-03-15",
            "下個月五號": "2025-04-05",
            "大後天": "2025-03-15",
            "下周五": "2025-03-21",
            "星期天": "2025-03-16",
            "三天后": "2025-03-15",
            "两个月以前": "2025-01-12",
        },
        phone={
            "(415) 555-0132": "4155550132",
            "415.555.0132": "4155550132",
            "+86 138 0013 8000": "+8613800138000",
            "oh two oh, seven nine four six, double five oh one": "02079465501",
            "one eight hundred five five five twelve thirty-four": "18005551234",
            "电话是幺三八，零零幺三，八零零两": "13800138002",
            "打13800138000": "13800138000",
        },
        email={
            "Write to John.Smith+x@Example.co.uk.": "john.smith+x@example.co.uk",
            "it's john dot smith at example dot com": "john.smith@example.com",
            "it's j o e underscore one two at example.com": "joe_12@example.com",
            "reach me at john at example dot com": "john@example.com",
            "no-reply@example.com": "no-reply@example.com",
            "邮箱是幺二三四五艾特example点com": "12345@example.com",
        },
        negation={
            "No.": "no",
            "I don’t want it": "don't",
            "我不要辣的": "不要",
            "還沒有": "没有",
            "别下单": "别",
        },
    ),
)
def test_an_entity_is_found_once_with_its_value(text, kind, value):
    assert found(text) == [(kind, value)]
    assert heard(text)[0].confidence == 0.9


@pytest.mark.parametrize(
    "text",
    [
        *("the one I want", "the big red one", "one moment please", "Oh, I see", "oh oh oh", "a second"),
        *(
            "you may first ask",
            "May I help",
            "every Friday",
            "look at example.com",
            "no problem",
            "a notebook",
        ),
        *("等一下", "我们一起去", "十分感谢", "千万小心", "万一呢", "不错", "对不起", "不好意思", "有一点贵"),
        *(
            "我们一块去",
            "这是一个问题",
            "四川",
            "三角形",
            "乱七八糟",
            "一五一十",
            "三三两两",
            "一模一样",
            "零食",
        ),
        *("是不是", "有沒有", "特别好", "差不多", "以后天气好", "下周一起去", "百度", "两三个", "星期", ""),
    ],
)
def test_ordinary_speech_has_none(text):
    assert found(text) == []


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("fifteen fifty", ["15", "50"]),
        ("100, 200, 300", ["100", "200", "300"]),
        ("2-3 days", ["2", "3"]),
        ("February 30", ["30"]),
        ("十块三个", ["10 CNY", "3"]),
        ("三块五一斤", ["3.50 CNY", "1"]),
        ("明天三点五十", ["2025-03-13", "3", "50"]),
        ("不要不要", ["不要", "不要"]),
        ("$5 $6", ["5 USD", "6 USD"]),
        ("Do not send $20 on May 2, call 555-0132", ["not", "20 USD", "2025-05-02", "5550132"]),
    ],
)
def test_neighbours_stay_apart(text, values):
    assert [value for _, value in found(text)] == values


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("01/02/2024", "2024-01-02"),
        ("next Friday", "2025-03-21"),
        ("it costs fifteen fifty", "15.50"),
        ("nine ninety-nine dollars", "9.99 USD"),
        ("两三块钱", "23 CNY"),
    ],
)
def test_what_has_two_readings_gets_no_confidence(text, value):
    assert [(each.value, each.confidence) for each in heard(text)] == [(value, None)]


def test_terms_are_text_in_any_case_or_script():
    terms = ["C++", "a.*", "Flat White", "flat", "退款", "", "cat"]
    text = "c++ and a flat-white, 我要退款, abc, category"
    assert found(text, terms=terms) == [("term", "C++"), ("term", "Flat White"), ("term", "退款")]
    assert found("轉帳", terms=["转帐"]) == [("term", "转帐")]


def test_times_and_the_lowest_confidence_come_from_the_words():
    words = [Word("Pay", 0, 200, 0.1), Word("twenty", 250, 500, 0.9), Word("dollars.", 500, 900, 0.6)]
    (amount,) = find_entities("Pay twenty dollars.", words, today=TODAY)
    assert (amount.text, amount.span) == ("twenty dollars", (4, 18))
    assert (amount.start_ms, amount.end_ms, amount.confidence) == (250, 900, 0.6)


@pytest.mark.parametrize(
    ("words", "start_ms"),
    [(None, None), ([Word("thirty", 0, 5, 1)], None), ([Word("20", 0, 5, 1), Word("euros", 5, 9)], 0)],
)
def test_unknown_confidence_stays_unknown(words, start_ms):
    (amount,) = find_entities("20 euros", words, today=TODAY)
    assert (amount.start_ms, amount.confidence) == (start_ms, None)


def test_very_long_numbers_are_kept_whole():
    assert found("7" * 5000) == found("seven " * 5000) == found("七" * 5000) == [("number", "7" * 5000)]


WORDS = "a one oh twenty hundred thousand and point double may first dollars at dot"
PIECES = [
    *"012.,/-$@ 一两零十百万亿点块毛分年月号天后周不陆",
    "2024",
    *(f"{word} " for word in WORDS.split()),
]


@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_ordered_spans_of_itself(text):
    entities = heard(text)
    edges = [edge for each in entities for edge in each.span]
    assert edges == sorted(edges)
    assert all(each.value and each.text == text[slice(*each.span)] for each in entities)


@pytest.mark.parametrize(("text", "values"), [("3点30开会", ["3", "30"]), ("1万12345", ["10000", "12345"])])
def test_figures_that_are_no_part_of_a_chinese_numeral_stay_apart(text, values):
    assert found(text) == [("number", value) for value in values]
