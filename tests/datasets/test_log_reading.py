"""Logs as people really save them."""

import re

import numpy as np
import pytest

from affordlab import AffordlabError, LogFormat
from affordlab.datasets.logs.reading import read_log

NAMES = ("time", "object_x", "object_y", "object_yaw")
VALUES = np.array([[i / 4, 1.5 + i, -2.25, 0.125] for i in range(25)])
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in VALUES)
CLEAN = HEADER + BODY


@pytest.fixture
def read(tmp_path):
    def run(text, **settings):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_log(tmp_path / "log.csv", LogFormat(**settings))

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
    assert tuple(read(HEADER.replace("\n", ",note\n") + BODY.replace("\n", ",fine\n"))) == NAMES


def test_times_may_be_dates(read):
    text = (
        HEADER
        + "".join(f"2024-03-01T23:59:{58 + i / 4:05.2f}Z,1,2,3\n" for i in range(8))
        + "2024-03-02 00:00:00,1,2,3"
    )
    np.testing.assert_allclose(read(text)["time"], np.arange(9) / 4)
    np.testing.assert_allclose(read(text, time_unit="ms")["time"], np.arange(9) * 250)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "-inf"])
def test_a_cell_may_say_that_nothing_was_measured(read, cell):
    assert list(read(CLEAN.replace("\n1.0,5.5", f"\n1.0,{cell}"))["object_x"].isna()) == list(np.arange(25) == 4)


def test_a_last_line_cut_short_is_no_measurement(read):
    assert read(CLEAN + "6.25,2").iloc[-1].isna().all()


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
        ("", {}, "no rows of numbers"),
        (CLEAN.encode("utf-16"), {}, "UTF-8"),
    ],
)
def test_what_cannot_be_read_is_named(read, text, settings, cause):
    with pytest.raises(AffordlabError, match=cause):
        read(text, **settings)
