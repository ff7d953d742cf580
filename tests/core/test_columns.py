"""A new column needs one edit: its field of Episodes."""

import subprocess
import sys
from dataclasses import replace

import numpy as np

from affordlab import Episodes
from affordlab.datasets.columns import OTHER_COLUMNS, to_table
from affordlab.datasets.fingerprints import checksums

# It runs in a process of its own, in which core/episodes.py has two more lines.
WITH_NEW_COLUMNS = '''
import sys
from dataclasses import replace
from importlib import util
from pathlib import Path

import numpy as np
import pytest

NEW_FIELDS = """
    warmth: np.ndarray | None = field(default=None, metadata=stored(per_frame=False, units={"temperature": "K"}))
    force: np.ndarray | None = field(default=None, metadata=stored(per_frame=True, names=["force_x", "force_y"]))
"""
LAST_FIELD = "    origin: Origin | None = None"
spec = util.find_spec("affordlab.core.episodes")
module = sys.modules[spec.name] = util.module_from_spec(spec)
exec(Path(spec.origin).read_text("utf-8").replace(LAST_FIELD, LAST_FIELD + NEW_FIELDS), vars(module))

from affordlab import AffordlabError, PushDataset, import_logs
from affordlab.core.validation import checked_episodes
from affordlab.datasets.columns import OTHER_COLUMNS
from affordlab.datasets.drafts import Draft
from affordlab.datasets.exporting import write_export
from affordlab.datasets.fingerprints import checksums
from affordlab.datasets.folder import PUSH_DATASET, describe

declared = [(column.field, column.names, column.per_frame) for column in OTHER_COLUMNS]
assert declared[:2] == [("warmth", ("warmth",), False), ("force", ("force_x", "force_y"), True)]

# Data from before the columns opens, and keeps its fingerprints.
old = PushDataset(sys.argv[1]).load()[:3]
assert old.warmth is None and checksums(old) == sys.argv[2:]

force = np.random.default_rng(0).normal(size=(3, old.frames, 2))
new = checked_episodes(replace(old, warmth=[1, 2, 3], force=force))
assert new.warmth.dtype == float and not set(checksums(new)) & set(checksums(old))
assert new.opening().warmth is None and new.opening().force is None
with pytest.raises(AffordlabError, match="warmth must be an array of finite numbers"):
    checked_episodes(replace(new, warmth=[1, np.nan, 3]))
with pytest.raises(AffordlabError, match="force has shape"):
    checked_episodes(replace(new, force=force[..., 0]))

with Draft() as draft:
    draft.add(new)
    contents = draft.settle(np.ones(3, bool), new.group, np.zeros(3, bool), None)
    describe(Path("data"), PUSH_DATASET, {"command": "import"}, **contents.facts)
    dataset = draft.write_into(Path("data"))
assert dataset.manifest["units"] == {"length": "m", "angle": "rad", "time": "s", "mass": "kg", "temperature": "K"}
np.testing.assert_array_equal(dataset.load().warmth, [1, 2, 3])
np.testing.assert_array_equal(dataset.load().force, force)

write_export(dataset, Path("pushes.npz"), None)
np.testing.assert_array_equal(np.load("pushes.npz")["warmth"], [1, 2, 3])
np.testing.assert_array_equal(np.load("pushes.npz")["force_y"], force[..., 1])
write_export(dataset, Path("pushes.csv"), None)
assert ",warmth,force_x,force_y," in Path("pushes.csv").read_text().splitlines()[0]
for file in ("pushes.csv", "pushes.npz"):
    again = import_logs(f"from {file}", file).load()
    np.testing.assert_array_equal(again.warmth, [1, 2, 3])
    np.testing.assert_array_equal(again.force, force)
'''


def test_a_new_field_is_validated_stored_loaded_exported_and_imported(dataset, episodes, tmp_path):
    assert "warmth" not in [column.field for column in OTHER_COLUMNS]
    program = [sys.executable, "-c", WITH_NEW_COLUMNS, str(dataset.path), *checksums(episodes[:3])]
    subprocess.run(program, cwd=tmp_path, check=True)


def test_the_order_of_columns_and_the_fingerprints_are_those_of_stored_data():
    numbers = np.arange(44.0).reshape(1, 2, 22)
    episodes = Episodes(np.array([0]), np.array(["a"]), time=numbers[..., 0], pose=numbers[..., 1:8])
    episodes = replace(
        episodes,
        tip=numbers[..., 8:11],
        tip_yaw=numbers[..., 11],
        joint_pos=numbers[..., 12:13],
        joint_vel=numbers[..., 13:14],
        command=numbers[:, 0, 14:20],
        outcome=np.array(["miss"]),
        jammed=np.array([False]),
    )
    assert checksums(episodes) == ["x7f4cfa139f1e4686"]
    assert " ".join(to_table(episodes).column_names) == (
        "episode frame time object_x object_y object_z object_qx object_qy object_qz object_qw tip_x tip_y tip_z "
        "tip_yaw joint_pos_0 joint_vel_0 command_x command_y command_z command_angle command_length command_duration "
        "outcome jammed group"
    )
