"""A push dataset as a LeRobot dataset of format v3.0, written a shard at a time."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.camera import Camera
from ..core.episodes import Episodes
from . import videos
from .columns import count_joints, per_frame_names
from .exporting import export_table, shards_to_export
from .folder import write_json
from .formats.lerobot import INFO, OWN_PREFIX
from .lerobot_features import Feature, features_of, tasks_of
from .push_dataset import SHARD_EPISODES, PushDataset
from .summaries import Summary

_FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
_DATA_PATH = f"data/{_FILE}.parquet"
_EPISODES_PATH = f"meta/episodes/{_FILE}.parquet"
_VIDEO_PATH = f"videos/{{video_key}}/{_FILE}.mp4"
_FILES_IN_A_CHUNK = 1000
_FRAMES_IN_A_FILE = 200_000  # which keeps it under LeRobot's usual size
_DATA_FILE_MB = 100  # these two are LeRobot's defaults, which it heeds when it adds episodes
_VIDEO_FILE_MB = 200
_EPISODES_IN_A_VIDEO = 10  # at most. A video is one worker's job.
_LONGEST_VIDEO = 250.0  # seconds. LeRobot finds a frame by a float32 time, which must be right to 0.1 ms.
_QUANTILES = (1, 10, 50, 90, 99)  # per cent
_SAMPLED_FRAMES = 50_000  # at most, from which the quantiles are taken


class Footage(NamedTuple):
    """What one camera has filmed."""

    camera: Camera
    summaries: dict[int, Summary]  # by episode, of its colours (3, 1, 1) from 0 to 1


class LeRobotWriter:
    """Videos, if any, are written first, to the files that `video_files` names. Then `write` does the rest."""

    def __init__(self, dataset: PushDataset, folder: Path, rate: int) -> None:
        """`rate` is in frames a second."""
        self._dataset = dataset
        self._folder = folder
        self._rate = rate
        self._frames: int = dataset.manifest["frames"]
        self._episodes_in_a_file = SHARD_EPISODES * max(_FRAMES_IN_A_FILE // (SHARD_EPISODES * self._frames), 1)
        self._episodes_in_a_video = int(np.clip(_LONGEST_VIDEO * rate // self._frames, 1, _EPISODES_IN_A_VIDEO))
        self._index_of_task: dict[str, int] = {}
        self._features: dict[str, dict[str, Any]] = {}  # these three by the feature's name
        self._summaries: dict[str, Summary] = {}
        self._samples: dict[str, list[np.ndarray]] = {}
        self._rng = np.random.default_rng(0)

    def video_files(self, camera: str) -> dict[Path, range]:
        """Each file of the camera of that name, with the episodes that it is to hold."""
        files = {}
        for number, first in enumerate(range(0, len(self._dataset), self._episodes_in_a_video)):
            file = self._folder / _VIDEO_PATH.format(video_key=_video_key(camera), **_place(number))
            files[file] = range(first, min(first + self._episodes_in_a_video, len(self._dataset)))
        return files

    def write(self, footage: Mapping[str, Footage]) -> None:
        """The frames and all that is in meta/. `footage` is by the camera's name."""
        shards = shards_to_export(self._dataset)
        for number, own in groupby(shards, lambda shard: int(shard.ids[0]) // self._episodes_in_a_file):
            with ExitStack() as stack:
                writers: dict[str, pq.ParquetWriter] = {}
                for shard in own:
                    for template, table in self._tables(shard, number, footage).items():
                        if template not in writers:
                            file = self._folder / template.format(**_place(number))
                            file.parent.mkdir(parents=True, exist_ok=True)
                            writers[template] = stack.enter_context(pq.ParquetWriter(file, table.schema))
                        writers[template].write_table(table)
        tasks = pd.DataFrame({"task_index": self._index_of_task.values()}, index=list(self._index_of_task))
        tasks.to_parquet(self._folder / "meta/tasks.parquet")
        write_json(self._folder / "meta/stats.json", self._statistics())
        write_json(self._folder / INFO, self._info(footage))
        if footage:
            matrices = {_video_key(name): _matrices(own.camera) for name, own in footage.items()}
            write_json(self._folder / "meta/cameras.json", matrices)

    def _tables(self, shard: Episodes, file_number: int, footage: Mapping[str, Footage]) -> dict[str, pa.Table]:
        """Its rows in data/ and in meta/episodes/, by the template of their file."""
        tasks = tasks_of(shard)
        task_indices = [self._index_of_task.setdefault(task, len(self._index_of_task)) for task in tasks]
        features = features_of(shard, self._rate, task_indices)
        self._features = {name: feature.description() for name, feature in features.items()}
        self._sample(features)
        episodes: dict[str, Any] = {
            "episode_index": shard.ids,
            "tasks": [[task] for task in tasks],
            "length": [self._frames] * len(shard),
            "dataset_from_index": shard.ids * self._frames,
            "dataset_to_index": (shard.ids + 1) * self._frames,
        }
        for folder in ("data", "meta/episodes"):
            episodes |= {f"{folder}/{name}": [index] * len(shard) for name, index in _place(file_number).items()}
        for name, feature in features.items():
            episodes |= self._summarised(name, list(map(Summary.of, feature.values)))
        for camera, own in footage.items():
            episodes |= self._places_in_videos(camera, shard.ids)
            episodes |= self._summarised(_video_key(camera), [own.summaries[number] for number in shard.ids.tolist()])
        frames = {name: _as_column(feature) for name, feature in features.items()}
        return {_DATA_PATH: pa.table(frames), _EPISODES_PATH: pa.table(episodes | _own_columns(shard))}

    def _places_in_videos(self, camera: str, ids: np.ndarray) -> dict[str, np.ndarray]:
        number, before = np.divmod(ids, self._episodes_in_a_video)
        duration = self._frames / self._rate
        columns = _place(number) | {"from_timestamp": before * duration, "to_timestamp": (before + 1) * duration}
        return {f"videos/{_video_key(camera)}/{name}": values for name, values in columns.items()}

    def _summarised(self, feature: str, summaries: list[Summary]) -> dict[str, list[Any]]:
        """Add some episodes' summaries to the dataset's, and return them as columns."""
        for summary in summaries:
            so_far = self._summaries.get(feature)
            self._summaries[feature] = summary if so_far is None else so_far.joined(summary)
        rows = [summary.as_lists() for summary in summaries]
        return {f"stats/{feature}/{name}": [row[name] for row in rows] for name in Summary._fields}

    def _sample(self, features: Mapping[str, Feature]) -> None:
        """Keep a shard's share of random frames, for the quantiles."""
        frames = features["index"].values.size
        count = math.ceil(frames * _SAMPLED_FRAMES / (len(self._dataset) * self._frames))
        rows = self._rng.permutation(frames)[:count]
        for name, feature in features.items():
            self._samples.setdefault(name, []).append(feature.values.reshape(frames, -1)[rows])

    def _statistics(self) -> dict[str, dict[str, list[Any]]]:
        statistics = {name: summary.as_lists() for name, summary in self._summaries.items()}
        for name, samples in self._samples.items():
            quantiles = np.percentile(np.concatenate(samples), _QUANTILES, axis=0).tolist()
            statistics[name] |= {f"q{share:02d}": values for share, values in zip(_QUANTILES, quantiles, strict=True)}
        return statistics

    def _info(self, footage: Mapping[str, Footage]) -> dict[str, Any]:
        origin = self._dataset.origin
        filmed = {_video_key(name): _video_feature(own.camera, self._rate) for name, own in footage.items()}
        return {
            "codebase_version": "v3.0",
            "robot_type": None if origin is None else Path(origin.scene["arm"]).stem,
            "total_episodes": len(self._dataset),
            "total_frames": len(self._dataset) * self._frames,
            "total_tasks": len(self._index_of_task),
            "chunks_size": _FILES_IN_A_CHUNK,
            "data_files_size_in_mb": _DATA_FILE_MB,
            "video_files_size_in_mb": _VIDEO_FILE_MB,
            "fps": self._rate,
            "splits": {"train": f"0:{len(self._dataset)}"},
            "data_path": _DATA_PATH,
            "video_path": _VIDEO_PATH if footage else None,
            "features": self._features | filmed,
        }


def _place(number: Any) -> dict[str, Any]:
    """Of the file, or each file in an array, with that number from 0."""
    return {"chunk_index": number // _FILES_IN_A_CHUNK, "file_index": number % _FILES_IN_A_CHUNK}


def _video_key(camera: str) -> str:
    return f"observation.images.{camera}"


def _as_column(feature: Feature) -> pa.Array:
    width = feature.values.shape[-1]
    values = pa.array(feature.values.ravel())
    return values if width == 1 else pa.FixedSizeListArray.from_arrays(values, width)


def _own_columns(shard: Episodes) -> dict[str, Any]:
    """Those of an export that hold throughout an episode, with a row for each."""
    table = export_table(shard)
    others = ["episode", *per_frame_names(count_joints(table.column_names))]
    first_rows = np.arange(len(shard)) * shard.frames
    return {OWN_PREFIX + name: table[name].take(first_rows) for name in table.column_names if name not in others}


def _video_feature(camera: Camera, rate: int) -> dict[str, Any]:
    width, height = camera.size
    return {
        "dtype": "video",
        "shape": [height, width, 3],
        "names": ["height", "width", "channels"],
        "info": {
            "video.height": height,
            "video.width": width,
            "video.channels": 3,
            "video.codec": videos.CODEC,
            "video.pix_fmt": videos.PIXEL_FORMAT,
            "video.is_depth_map": False,
            "video.fps": rate,
            "has_audio": False,
        },
    }


def _matrices(camera: Camera) -> dict[str, Any]:
    return {"intrinsics": camera.intrinsics.tolist(), "extrinsics": camera.extrinsics.tolist()}
