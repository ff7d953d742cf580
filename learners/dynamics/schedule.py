"""The hyperparameters of one network's training."""

from typing import NamedTuple

from .config import LearnerConfig

_FULL_EPOCHS_UP_TO = 450  # episodes


class Schedule(NamedTuple):
    """The learning rate rises linearly from zero, and then falls linearly to zero."""

    epochs: int
    batch_size: int  # examples
    learning_rate: float  # at its peak
    weight_decay: float
    uses_muon: bool = False  # for the matrices that the network names; all else is AdamW's
    bfloat16: bool = True  # where the processor has it

    def for_data(self, learner: LearnerConfig, episodes: int, epoch_decay: float) -> "Schedule":
        """With the flags that are given. Without one, N episodes get epochs × min(1, 450 / N)^epoch_decay.

        Training time then grows more slowly than the data.
        """
        share = min(1, _FULL_EPOCHS_UP_TO / max(episodes, 1)) ** epoch_decay
        given = {name: getattr(learner, name, None) for name in self._fields}
        fitted = self._replace(epochs=max(1, round(self.epochs * share)))
        return fitted._replace(**{name: value for name, value in given.items() if value is not None})

    def in_words(self) -> str:
        return (
            f"--epochs {self.epochs} --batch-size {self.batch_size} --learning-rate {self.learning_rate:g} "
            f"--weight-decay {self.weight_decay:g}"
        )
