"""Logs as people really save them."""

import re

import numpy as np
import pandas as pd
import pytest

from affordlab import AffordlabError, LogFormat
from affordlab.datasets.logs.reading import read_log
from affordlab.datasets.logs.rows import RowFile

NAMES = ("time", "object_x", "object_y", "object_yaw")
VALUES = np.array([[i / 4, 1.5 + i, -2.25, 0.125] for i in range(25)])
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in VALUES)
CLEAN = HEADER + BODY


@pytest.fixture
def read(tmp_path):
    def run(text, **settings):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        with RowFile() as file:
            log, _ = read_log(tmp_path / "log.csv", LogFormat(**settings), file)
            rows = log.read(*log.episodes())
        return pd.DataFrame(rows.columns(log.names), rows.lines, log.names)

    return run


@pytest.mark.parametrize("columns", [(), NAMES])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        CLEAN.replace("\n", "\n\n"),
        CLEAN.upper(),
        CLEAN.replace(",", " ").replace(".", ","),
        re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
        "Trial 3, left hand\nExported,2024-03-01\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "# " + CLEAN.replace(",", " "),
        "Time (s),Object X [m],Object Y [m],Object yaw\n" + BODY,
        HEADER + "s,m,m,rad\n" + BODY,
        CLEAN.replace("\n2.0,", "\n# paused\n2.0,"),
    ],
)
def test_every_spelling_gives_the_same_numbers(read, text, columns):
    np.testing.assert_array_equal(read(text, columns=columns)[list(NAMES)], VALUES)


def test_a_headerless_log_loses_no_row(read):
    assert list(read(BODY, columns=NAMES).index) == list(range(1, 26))


def test_a_foreign_column_is_passed_over(read):
    assert set(read(HEADER.replace("\n", ",note\n") + BODY.replace("\n", ",fine\n"))) == set(NAMES)


@pytest.mark.parametrize("first", ["2024-02-01 23:59:58", "2024-01-12 23:59:58", "2023-12-31 11:59:58"])
@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y/%m/%d %H:%M:%S.%f+05:30",
        "%d.%m.%Y %H:%M:%S,%f",
        "%d/%m/%y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%a, %d %b %Y %H:%M:%S.%f GMT",
    ],
)
def test_times_may_be_dates_that_run_past_noon_or_midnight(read, first, spelling):
    text = HEADER + "".join(f'"{at:{spelling}}",1,2,3\n' for at in pd.date_range(first, periods=12, freq="250ms"))
    np.testing.assert_allclose(np.diff(read(text)["time"]), 0.25)
    np.testing.assert_allclose(np.diff(read(text, time_unit="ms")["time"]), 250)


def test_summer_time_makes_no_hole(read):
    text = HEADER + "2024-03-31T01:59:59+01:00,1,2,3\n2024-03-31T03:00:00+02:00,1,2,3"
    assert list(np.diff(read(text)["time"])) == [1]


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "-inf"])
def test_a_cell_may_say_that_nothing_was_measured(read, cell):
    assert list(read(CLEAN.replace("\n1.0,5.5", f"\n1.0,{cell}")).index) == [*range(2, 6), *range(7, 27)]


def test_a_last_line_cut_short_is_no_measurement(read):
    assert len(read(CLEAN + "6.25,2")) == 25


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (CLEAN.replace("\n1.0,5.5", "\n1.0,five"), {}, "line 6, has 'five' for object_x"),
        (BODY.replace("0.0,1.5", "0.0,one"), {"columns": NAMES}, "line 1, has 'one'"),
        (CLEAN.replace("\n1.0,5.5", '\n1.0,"5,500"'), {}, "decimals or thousands"),
        (BODY, {}, "no header"),
        (BODY, {"columns": NAMES[:3]}, "has 4 columns, but 3 are named"),
        (BODY, {"columns": (*NAMES, "skip")}, "has 4 columns, but 5 are named"),
        (BODY, {"columns": (*NAMES[:3], "tip_x")}, "lacks tip_y"),
        (CLEAN.replace("object_yaw", "objet_yaw"), {}, "Is it object_yaw"),
        (CLEAN.replace("object_yaw", "time"), {}, "time twice"),
        (HEADER + "s,mm,mm,rad\n" + BODY, {}, "--length-unit mm"),
        (HEADER, {}, "no rows of numbers"),
        (HEADER + "2024-13-45 10:00:00,1,2,3", {}, "a date and time"),
        (CLEAN.replace("\n", ",x" * 1000 + "\n"), {}, "1,004 columns"),
        (CLEAN + "1" * 200_000, {}, "over 100,000 characters"),
        ("", {}, "no rows of numbers"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_what_cannot_be_read_is_named(read, text, settings, cause):
    with pytest.raises(AffordlabError, match=cause):
        read(text, **settings)
