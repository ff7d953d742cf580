"""Logs as people really save them."""

import re

import numpy as np
import pandas as pd
import pytest

from affordlab import AffordlabError, LogFormat
from affordlab.datasets.logs.streams import opened

NAMES = ("time", "object_x", "object_y", "object_yaw")
VALUES = np.array([[i / 4, 1.5 + i, -2.25, 0.125] for i in range(25)])
HEADER = ",".join(NAMES) + "\n"
BODY = "".join(",".join(map(str, row)) + "\n" for row in VALUES)
CLEAN = HEADER + BODY


@pytest.fixture
def read(tmp_path):
    """The object's measured rows in SI units, by line."""

    def run(text, **settings):
        (tmp_path / "log.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        with opened([tmp_path / "log.csv"], LogFormat(**settings)) as recording:
            recording.read()
            stream = recording.streams["object"]
            rows = stream.read(np.arange(len(stream)))
        x, y, _, _, _, sine, cosine = rows.measurements.T
        return pd.DataFrame(np.column_stack([rows.time, x, y, 2 * np.arctan2(sine, cosine)]), rows.lines, NAMES)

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
    np.testing.assert_allclose(read(text, columns=columns), VALUES, rtol=1e-15)


@pytest.mark.parametrize(
    ("header", "factors"),
    [
        ("time [ms],object_x (Millimetres),object_y,object_yaw (°)", [1e-3, 1e-3, 1e-3, np.pi / 180]),
        ("time_us,object_x_cm,object_y_cm,object_yaw_degrees", [1e-6, 0.01, 0.01, np.pi / 180]),
        ("Timestamp (µs),PosX [in],PosY [in],Theta (radians)", [1e-6, 0.0254, 0.0254, 1]),
        ("t,x,y,yaw\nmsec,meters,meters,deg", [1e-3, 1, 1, np.pi / 180]),
        ("stamp,/cube/pose/position/x,/cube/pose/position/y,/cube/yaw", [1, 1, 1, 1]),
    ],
)
def test_what_a_header_states_is_heeded(read, header, factors):
    np.testing.assert_allclose(read(f"{header}\n{BODY}"), VALUES * factors)


def test_map_names_only_what_is_needed(read):
    text = "Take 7\nn,when,Pos A,Pos B,spin,note\n" + "".join(f"7,{line},ok\n" for line in BODY.splitlines())
    pairs = {"time": "when", "object_x": "Pos A", "object_y": "pos b", "object_yaw": "spin"}
    np.testing.assert_allclose(read(text, map=pairs), VALUES)
    np.testing.assert_allclose(read(BODY, map=["time=1", "object_x=2", "object_y=3", "object_yaw=4"]), VALUES)


def test_lines_keep_their_numbers_across_blocks(read, monkeypatch):
    monkeypatch.setattr("affordlab.datasets.formats.text._CHARACTERS_AT_ONCE", 100)
    rows = read(CLEAN.replace("\n2.0,", "\n\n# paused\n2.0,") + "6.25,2")
    np.testing.assert_allclose(rows, VALUES)
    assert list(rows.index) == [*range(2, 10), *range(12, 29)]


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
    np.testing.assert_allclose(np.diff(read(text, time_unit="ms")["time"]), 0.25)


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
        (BODY, {"columns": (*NAMES, "object_z")}, "has 4 columns, but 5 are named"),
        (BODY, {"columns": (*NAMES[:3], "tip_x")}, "lacks tip_y"),
        (CLEAN.replace("object_yaw", "objet_yaw"), {}, "Is it object_yaw"),
        (CLEAN.replace("object_yaw", "time"), {}, "time twice"),
        (HEADER + "s,mm,mm,rad\n" + BODY, {"length_unit": "m"}, "object_x in mm, but --length-unit is m"),
        (CLEAN.replace("object_x", "object_x (furlong)"), {}, "'furlong', which is no unit of length"),
        (CLEAN.replace("time", "moment"), {}, "--map time=NAME"),
        (CLEAN, {"map": ["object_x=nothing"]}, "nothing called 'nothing'. It has: object, time, object_x"),
        (CLEAN.replace("\n1.0,5.5", "\n1.0,5.5,7"), {}, "line 6, has 5 columns"),
        (CLEAN.replace("\n1.0,5.5", "\n1.0"), {}, "line 6, has 3 columns"),
        ("t,a_x,a_y,b_x,b_y\n0,1,2,3,4", {}, "2 candidates for the object: a, b"),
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
