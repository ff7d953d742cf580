"""A reaching dataset on disk: `manifest.json` and `instances/*.parquet`."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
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
# The paper's Table 3 in its lowest terms: tasks for each scenario of a split.
_SHARES = {"train": (FAMILIAR, 10), "validation": (FAMILIAR, 1), "test": (SCENARIOS, 1)}
_INSTANCES_PER_TASK = 2
SMALLEST = _INSTANCES_PER_TASK * sum(len(scenarios) * share for scenarios, share in _SHARES.values())  # instances


class Shard(NamedTuple):
    """The tasks that one file holds."""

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
        """The pictures and labels of a split, which are all that a model may learn from."""
        return Triplets.from_table(self._table(split, scenarios))

    @checked
    def instances(self, split: str, scenarios: Sequence[str] = SCENARIOS) -> Instances:
        """The instances of a split, with the geometry behind their pictures."""
        return Instances.from_table(self._table(split, scenarios))

    def scenarios(self, split: str) -> tuple[str, ...]:
        """The letters of the scenarios that a split has."""
        if split not in SPLITS:
            raise AffordlabError(f"The split is {split!r}, but must be one of {', '.join(SPLITS)}.")
        return _SHARES[split][0]

    def fingerprint(self, split: str) -> str:
        """The identity of a split, from its toolkits' pictures."""
        table = self._table(split, SCENARIOS)
        digest = hashlib.sha256()
        for png in table["toolkit"].to_pylist():
            digest.update(png)
        return f"{len(table)} {split} instances ({digest.hexdigest()[:16]})"

    def planned(self) -> list[Shard]:
        """The shards that the finished dataset has."""
        shards = []
        for split, (scenarios, share) in _SHARES.items():
            tasks = range(share * len(self) // SMALLEST)
            parts = [tasks[first : first + SHARD_TASKS] for first in tasks[::SHARD_TASKS]]
            for scenario in scenarios:
                shards += [Shard(split, scenario, part) for part in parts]
        return shards

    def written(self) -> Iterator[tuple[Shard, pa.Table]]:
        """The shards that are whole so far."""
        for shard in self.planned():
            table = self._read(shard)
            if table is not None:
                yield shard, table

    def write(self, shard: Shard, rows: Sequence[Mapping[str, Any]]) -> None:
        """Write one shard, from its instances as `to_table` takes them."""
        write_shard(self.path / "instances" / shard.name, stamped(to_table(rows), self.manifest))

    def _table(self, split: str, scenarios: Sequence[str]) -> pa.Table:
        wanted = set("".join(scenarios)) & set(self.scenarios(split))
        if not wanted:
            raise AffordlabError(f"The {split} split has scenarios {', '.join(self.scenarios(split))} only.")
        tables = []
        for shard in self.planned():
            if shard.split != split or shard.scenario not in wanted:
                continue
            table = self._read(shard)
            if table is None:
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
        held = table.select(["split", "scenario", "task_number"]).to_pylist()
        expected = []
        for number in shard.numbers:
            expected += [
                {"split": shard.split, "scenario": shard.scenario, "task_number": number}
            ] * _INSTANCES_PER_TASK
        if held != expected[: len(held)]:
            raise damaged(path, "it holds other instances than its name says")
        return table if held == expected else None
