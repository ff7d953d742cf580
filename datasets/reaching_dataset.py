"""A reaching dataset on disk: `manifest.json` and `instances/*.parquet`."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from ..core.arguments import checked, converted
from ..core.errors import AffordlabError
from ..core.reaching.task import FAMILIAR, SCENARIOS, SPLITS
from .folder import REACHING_DATASET, read_description
from .instances import SCHEMA, Instances, Triplets, to_table
from .shards import damaged, read_own_shard, stamped, write_shard

SHARD_TASKS = 100
# The paper's Table 3 in its lowest terms: tasks for each scenario of a split. A task gives two instances.
_SHARES = {"train": (FAMILIAR, 10), "validation": (FAMILIAR, 1), "test": (SCENARIOS, 1)}
SMALLEST = 2 * sum(len(scenarios) * share for scenarios, share in _SHARES.values())


class Shard(NamedTuple):
    split: str
    scenario: str
    numbers: range  # of its tasks

    @property
    def name(self) -> str:
        return f"{self.split}-{self.scenario}-{self.numbers.start // SHARD_TASKS:06d}.parquet"


class ReachingDataset:
    """The folder that `tools generate` wrote."""

    def __init__(self, path: "str | Path | ReachingDataset") -> None:
        self.path = path.path if isinstance(path, ReachingDataset) else Path(converted("The dataset", path, str | Path))
        self.manifest = read_description(self.path, REACHING_DATASET)
        if not isinstance(self.manifest.get("instances"), int):
            raise AffordlabError(f"{self.path / REACHING_DATASET.file} is damaged: it lacks 'instances'.")

    def __len__(self) -> int:
        return self.manifest["instances"]

    @checked
    def triplets(self, split: str = "train", scenarios: Sequence[str] = SCENARIOS) -> Triplets:
        return Triplets.from_table(self._table(split, scenarios))

    @checked
    def instances(self, split: str, scenarios: Sequence[str] = SCENARIOS) -> Instances:
        return Instances.from_table(self._table(split, scenarios))

    def scenarios(self, split: str) -> tuple[str, ...]:
        if split not in SPLITS:
            raise AffordlabError(f"The split is {split!r}, but must be one of {', '.join(SPLITS)}.")
        return _SHARES[split][0]

    def fingerprint(self, split: str) -> str:
        table, digest = self._table(split, SCENARIOS), hashlib.sha256()
        for png in table["toolkit"].to_pylist():
            digest.update(png)
        return f"{len(table)} {split} instances ({digest.hexdigest()[:16]})"

    def planned(self) -> list[Shard]:
        shards = []
        for split, (scenarios, share) in _SHARES.items():
            tasks = range(share * len(self) // SMALLEST)
            parts = [tasks[first : first + SHARD_TASKS] for first in tasks[::SHARD_TASKS]]
            shards += [Shard(split, scenario, part) for scenario in scenarios for part in parts]
        return shards

    def written(self) -> Iterator[tuple[Shard, pa.Table]]:
        """The shards that are whole so far."""
        return ((shard, table) for shard in self.planned() if (table := self._read(shard)) is not None)

    def write(self, shard: Shard, rows: list[dict[str, Any]]) -> None:
        write_shard(self.path / "instances" / shard.name, stamped(to_table(rows), self.manifest))

    def _table(self, split: str, scenarios: Sequence[str]) -> pa.Table:
        wanted = set("".join(scenarios)) & set(self.scenarios(split))
        if not wanted:
            raise AffordlabError(f"The {split} split has scenarios {', '.join(self.scenarios(split))} only.")
        tables = []
        for shard in self.planned():
            if shard.split == split and shard.scenario in wanted:
                if (table := self._read(shard)) is None:
                    raise AffordlabError(
                        f"{self.path} is unfinished: instances/{shard.name} is absent or short. "
                        "Repeat the tools generate command that wrote it, to finish it."
                    )
                tables.append(table)
        return pa.concat_tables(tables)

    def _read(self, shard: Shard) -> pa.Table | None:
        """None if the shard is absent, or still as short as a smaller dataset left it."""
        path = self.path / "instances" / shard.name
        if not path.exists():
            return None
        table = read_own_shard(path, self.manifest)
        if not table.schema.equals(SCHEMA):
            raise damaged(path, "its columns are not those of a reaching dataset")
        held = list(zip(*(table[name].to_pylist() for name in ("split", "scenario", "task_number")), strict=True))
        expected = [(shard.split, shard.scenario, number) for number in shard.numbers for _ in range(2)]
        if held != expected[: len(held)]:
            raise damaged(path, "it holds other instances than its name says")
        return table if held == expected else None
