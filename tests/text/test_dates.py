from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bethink.text.dates import DatePeriod, find_periods

TODAY = date(2024, 5, 15)  # a Wednesday


def read(text: str, today: date = TODAY, *, looking_back: bool = False) -> str:
    return " ".join(
        str(period.first) if period.first == period.last else f"{period.first}..{period.last}"
        for period in find_periods(text, today, looking_back=looking_back)
    )


def cases(table: str) -> list[tuple[str, ...]]:
    return [tuple(cell.strip() for cell in row.split("|")) for row in table.strip().splitlines()]


NUMERIC = """
2023-05-08                              | 2023-05-08
at 2023-05-08t10:30:00z                 | 2023-05-08
2023/5/8 10:30                          | 2023-05-08
在2023.5.8见面                           | 2023-05-08
2023.5.8-2023.5.10                      | 2023-05-08..2023-05-10
2023-05                                 | 2023-05-01..2023-05-31
25/12/2023                              | 2023-12-25
12/25/23                                | 2023-12-25
05/05/2024                              | 2024-05-05
12/01/2024                              | 2024-01-12 2024-12-01
01.02.2024                              | 2024-01-02 2024-02-01
"""

ENGLISH = """
may 8                                   | 2024-05-08
1:56 pm on 8 may, 2023                  | 2023-05-08
may 8th 2023                            | 2023-05-08
may 8,2023                              | 2023-05-08
the 8th of may                          | 2024-05-08
the twenty-first of june                | 2024-06-21
sept. 3, 2021                           | 2021-09-03
08-may-2023                             | 2023-05-08
monday, may 8, 2023                     | 2023-05-08
sat, 6 may 2023                         | 2023-05-06
february 29                             | 2024-02-29
may 2023                                | 2023-05-01..2023-05-31
in may                                  | 2024-05-01..2024-05-31
in december                             | 2023-12-01..2023-12-31
in 2022                                 | 2022-01-01..2022-12-31
june last year                          | 2023-06-01..2023-06-30
last year in june                       | 2023-06-01..2023-06-30
last may                                | 2023-05-01..2023-05-31
next march                              | 2025-03-01..2025-03-31
early june                              | 2024-06-01..2024-06-10
mid-august 2023                         | 2023-08-11..2023-08-20
the end of february                     | 2024-02-21..2024-02-29
late 2022                               | 2022-09-01..2022-12-31
the beginning of last year              | 2023-01-01..2023-04-30
by the end of the month                 | 2024-05-21..2024-05-31
the second week of august 2023          | 2023-08-08..2023-08-14
the last week of august 2023            | 2023-08-25..2023-08-31
first weekend of august 2023            | 2023-08-05..2023-08-06
the last friday of june                 | 2024-06-28
the week before 9 june 2023             | 2023-06-02..2023-06-08
the weekend after 9 june 2023           | 2023-06-10..2023-06-11
the weekend before 11 june 2023         | 2023-06-03..2023-06-04
the friday before 9 june 2023           | 2023-06-02
two days after christmas                | 2023-12-27
summer 2022                             | 2022-06-01..2022-08-31
the fall of 2021                        | 2021-09-01..2021-11-30
last winter                             | 2023-12-01..2024-02-29
q3 2023                                 | 2023-07-01..2023-09-30
the first quarter of 2022               | 2022-01-01..2022-03-31
between august 11 and 15                | 2024-08-11..2024-08-15
between august 11 and 15, 2023          | 2023-08-11..2023-08-15
5-8 june 2022                           | 2022-06-05..2022-06-08
from march to may                       | 2024-03-01..2024-05-31
from november to february 2022          | 2021-11-01..2022-02-28
from 2019 to 2021                       | 2019-01-01..2021-12-31
may 8 and june 3, 2021                  | 2021-05-08 2021-06-03
may 8 and 3 friends came                | 2024-05-08
moved from tomorrow to today            | 2024-05-16 2024-05-15
christmas 2021                          | 2021-12-25
new year's eve                          | 2023-12-31
valentine's day                         | 2024-02-14
next halloween                          | 2024-10-31
this morning and last night             | 2024-05-15 2024-05-14
the day before yesterday                | 2024-05-13
the day after tomorrow                  | 2024-05-17
last week                               | 2024-05-06..2024-05-12
the week before last                    | 2024-04-29..2024-05-05
last weekend                            | 2024-05-11..2024-05-12
this weekend                            | 2024-05-18..2024-05-19
next weekend                            | 2024-05-25..2024-05-26
next month                              | 2024-06-01..2024-06-30
the 5th of last month                   | 2024-04-05
due on the 20th                         | 2024-05-20
on friday after work                    | 2024-05-17
last wednesday                          | 2024-05-08
see you next sat                        | 2024-05-18
tuesday next week                       | 2024-05-21
3 days ago                              | 2024-05-12
two weeks ago                           | 2024-04-28..2024-05-04
a month ago                             | 2024-03-31..2024-04-30
a year and a half ago                   | 2022-05-17..2023-05-16
a couple of days ago                    | 2024-05-12..2024-05-13
a few days ago                          | 2024-05-10..2024-05-13
the other day                           | 2024-05-08..2024-05-14
in two weeks                            | 2024-05-26..2024-06-01
in the past three months                | 2024-02-15..2024-05-15
over the last year                      | 2023-05-15..2024-05-15
"""

CHINESE = """
2025年1月18日                            | 2025-01-18
2025 年 1 月 18 日                       | 2025-01-18
1月18号                                  | 2024-01-18
一月十八日                               | 2024-01-18
二〇二五年                               | 2025-01-01..2025-12-31
23年3月                                  | 2023-03-01..2023-03-31
三月份                                   | 2024-03-01..2024-03-31
5月8日(周三)                             | 2024-05-08
1月初                                    | 2024-01-01..2024-01-10
3月中旬                                  | 2024-03-11..2024-03-20
去年12月底                               | 2023-12-21..2023-12-31
年初                                     | 2024-01-01..2024-04-30
去年年底                                 | 2023-09-01..2023-12-31
2022年底                                 | 2022-09-01..2022-12-31
去年下半年                               | 2023-07-01..2023-12-31
2023年第一季度                           | 2023-01-01..2023-03-31
3月第二周                                | 2024-03-08..2024-03-14
3月最后一个周末                          | 2024-03-30..2024-03-31
春天                                     | 2024-03-01..2024-05-31
去年夏天                                 | 2023-06-01..2023-08-31
2022年3月到5月                           | 2022-03-01..2022-05-31
2022年11月至2月                          | 2022-11-01..2023-02-28
去年3-5月                                | 2023-03-01..2023-05-31
3月5~8日                                 | 2024-03-05..2024-03-08
3月5日和8日                              | 2024-03-05 2024-03-08
2021年3月、7月                           | 2021-03-01..2021-03-31 2021-07-01..2021-07-31
下周一到周三                             | 2024-05-20..2024-05-22
元旦                                     | 2024-01-01
五一                                     | 2024-05-01..2024-05-05
去年国庆                                 | 2023-10-01..2023-10-07
圣诞节前一天                             | 2023-12-24
今天下午和昨晚                           | 2024-05-15 2024-05-14
前天天气很好                             | 2024-05-13
大前天                                   | 2024-05-12
他说明天来,所以后天走                    | 2024-05-16 2024-05-17
上上周                                   | 2024-04-29..2024-05-05
本周                                     | 2024-05-13..2024-05-19
下周三                                   | 2024-05-22
下周一起吃饭                             | 2024-05-20..2024-05-26
看一下周五的安排                         | 2024-05-17
上个星期五                               | 2024-05-10
礼拜天                                   | 2024-05-12
马上周五了                               | 2024-05-17
上个月5号                                | 2024-04-05
上个月底                                 | 2024-04-21..2024-04-30
月底                                     | 2024-05-21..2024-05-31
我20号去北京                             | 2024-05-20
3月3号线开通                             | 2024-03-01..2024-03-31
前年                                     | 2022-01-01..2022-12-31
去年3月                                  | 2023-03-01..2023-03-31
三天前                                   | 2024-05-12
两三天前                                 | 2024-05-12..2024-05-13
三天后                                   | 2024-05-18
两个月前                                 | 2024-02-29..2024-03-30
半年前                                   | 2023-08-16..2024-02-14
前几天                                   | 2024-05-08..2024-05-14
前两周                                   | 2024-04-14..2024-05-11
过去两周                                 | 2024-05-01..2024-05-15
最近三个月                               | 2024-02-15..2024-05-15
"""

NOT_DATES = """
you may go | this may help | these 2 may be wrong | we march 5 miles | i sat in the sun | they wed
leaves fall | a spring in her step | april told me | for three weeks | every friday | on fridays
every monday and thursday | every year on may 8 | the last week of school | the next day | our last night
on the 3rd floor | it costs $2023 | in 2000 words | version 2023.5.8 | v1.2.2024 | 10.1.2020.5
order 2023-05-08-771 | call 555-12-2020 | room 2021 | 3/4 cup | february 30 | february 29, 2023
2023-13-45 | in 2023-02-30 | 31/31/2024 | recently | now | 99999999 years ago
三个月 | 住了3年 | 每周五 | 每个周末 | 每周一和周三 | 每年3月 | 每月5号发工资 | 一周三次 | 3号线 | 19号楼
他是5号 | 以前天天 | 然后天气 | 如今天下 | 目前年薪 | 出发前天气不错 | 小明天天跑步 | 2月30日 | 13月
农历八月十五 | 最近 | 第三天 | 三日游 | 五月天 | 小明早上跑步
"""


@pytest.mark.parametrize(("text", "expected"), cases(NUMERIC) + cases(ENGLISH) + cases(CHINESE))
def test_reads(text: str, expected: str) -> None:
    assert read(text) == expected


@pytest.mark.parametrize("text", [text for row in cases(NOT_DATES) for text in row])
def test_finds_no_date(text: str) -> None:
    assert read(text) == ""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in june", "2023-06-01..2023-06-30"),
        ("in may", "2024-05-01..2024-05-31"),
        ("on friday", "2024-05-10"),
        ("周三", "2024-05-15"),
        ("6月5号", "2023-06-05"),
        ("from april to july", "2024-04-01..2024-07-31"),
        ("next friday", "2024-05-17"),
        ("下周五", "2024-05-24"),
    ],
)
def test_looking_back_takes_the_latest_that_has_begun(text: str, expected: str) -> None:
    assert read(text, looking_back=True) == expected


@pytest.mark.parametrize(
    ("text", "today", "expected"),
    [
        ("this winter", date(2024, 1, 10), "2023-12-01..2024-02-29"),
        ("今年冬天", date(2024, 1, 10), "2023-12-01..2024-02-29"),
        ("last month", date(2024, 3, 31), "2024-02-01..2024-02-29"),
        ("february 29", date(2025, 3, 1), "2024-02-29"),
        ("yesterday and today", date.min, "0001-01-01"),
        ("明年或者今年", date.max, "9999-01-01..9999-12-31"),
    ],
)
def test_edges_of_the_calendar(text: str, today: date, expected: str) -> None:
    assert read(text, today) == expected


def test_periods_say_where_they_stand_and_whether_they_are_relative() -> None:
    assert find_periods("上周 we met on may 8, 2023", TODAY) == [
        DatePeriod(date(2024, 5, 6), date(2024, 5, 12), 0, 2, True),
        DatePeriod(date(2023, 5, 8), date(2023, 5, 8), 13, 24, False),
    ]


def test_a_long_list_of_days_shares_one_month() -> None:
    assert {period.first for period in find_periods("3月8日" + "和8日" * 2000, TODAY)} == {date(2024, 3, 8)}


FRAGMENTS = (
    "may |feb |friday |last |next |the |week |day |year |weekend |before |after |of |end of |first |in |to "
    "|between |and |ago |winter |christmas |half a |0 |1 |31 |999 |2024|01/02/2024|-|, |0|5|29|年|月|日|号|周"
    "|上|下|个|十|两|几|半|多|天|前|后|到|和|底|第五|去年|今天|过去"
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(FRAGMENTS.split("|")), max_size=12).map("".join) | st.text(),
    st.dates() | st.sampled_from([date.min, date.max]),
    st.booleans(),
)
def test_any_text_gives_ordered_periods(text: str, today: date, looking_back: bool) -> None:
    previous = (0, 0)
    for period in find_periods(text, today, looking_back=looking_back):
        assert period.first <= period.last
        assert 0 <= period.start < period.end <= len(text)
        assert period.start >= previous[1] or (period.start, period.end) == previous
        previous = (period.start, period.end)
