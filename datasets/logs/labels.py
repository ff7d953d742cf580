"""A recording's texts, such as its episodes and groups, as numbers that its tables share."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..spreadsheets import from_text

BLANK = 0


class Labels:
    def __init__(self) -> None:
        self.texts = [""]
        self._codes = {"": BLANK}
        self._last: dict[str, dict[Any, Any]] = {}  # by column and episode

    def coded(self, cells: Any, is_escaped: bool) -> np.ndarray:
        """Each cell's place (rows,) in `texts`. One that `is_escaped` may be marked as text for a spreadsheet."""
        encoded = (pa.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells).dictionary_encode()
        indices = encoded.indices.fill_null(-1).to_numpy()
        used, place = np.unique(indices, return_inverse=True)
        values = [None if index < 0 else encoded.dictionary[index].as_py() for index in used.tolist()]
        texts = [from_text(_as_text(value)) if is_escaped else _as_text(value) for value in values]
        return np.array([self._code(text) for text in texts], dtype=np.int32)[place]

    def filled(self, column: str, codes: np.ndarray, episodes: np.ndarray) -> np.ndarray:
        """A group or an object's name may be written on its episode's first row alone. All arrays are (rows,)."""
        last = self._last.setdefault(column, {})
        written = pd.Series(codes).where(codes != BLANK)
        filled = written.groupby(episodes).ffill().fillna(pd.Series(episodes).map(last)).fillna(BLANK)
        last |= filled.groupby(episodes).last().to_dict()
        return filled.to_numpy(np.int32)

    def written_in(self, codes: np.ndarray) -> list[str]:
        """The texts of some rows that are not empty, once for each run of rows; or else one empty one."""
        runs = codes[np.flatnonzero(np.diff(codes, prepend=-1))]
        return [self.texts[int(code)] for code in runs if code != BLANK] or [""]

    def _code(self, text: str) -> int:
        if text not in self._codes:
            self._codes[text] = len(self.texts)
            self.texts.append(text)
        return self._codes[text]


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip()
