import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from affordlab.analysis.comparison.files import in_latex
from affordlab.analysis.comparison.statistics import Errors, holm, paired_differences
from affordlab.analysis.tables import Table

FOLD = np.arange(200) % 10
ALONE = np.arange(200)


def test_over_folds_it_is_nadeau_and_bengios_test():
    first, other = np.random.default_rng(0).exponential(size=(2, 200))
    by_fold = (other - first).reshape(-1, 10).mean(axis=0)
    error = np.sqrt((1 / 10 + 20 / 180) * by_fold.var(ddof=1))
    (found,) = paired_differences(Errors(first, FOLD, ALONE), [Errors(other, FOLD, ALONE)])
    assert found["p_value"] == pytest.approx(2 * stats.t.sf(abs(by_fold.mean()) / error, 9))
    assert found["interval"] == pytest.approx(stats.t.interval(0.95, 9, by_fold.mean(), error))


def test_for_single_models_it_is_the_paired_t_test_over_groups():
    first, other = np.random.default_rng(0).exponential(size=(2, 40))
    repeated = [Errors(values.repeat(5), np.zeros(200), ALONE // 5) for values in (first, other)]
    (found,) = paired_differences(repeated[0], repeated[1:])
    assert found["p_value"] == pytest.approx(stats.ttest_rel(first, other).pvalue)
    assert paired_differences(Errors(first, 0 * first, 0 * first), [Errors(other, 0 * first, 0 * first)]) == [None]


@pytest.mark.parametrize("has_own_folds", [False, True])
def test_the_luck_of_training_is_no_finding_but_a_true_gain_is(has_own_folds):
    rng = np.random.default_rng(0)

    def errors(gain=0):
        fold = rng.permutation(FOLD) if has_own_folds else FOLD
        return Errors(rng.normal(size=10)[fold] + rng.normal(0, 0.3, 200) - gain, fold, ALONE)

    def share_found(gain):
        trials = [paired_differences(errors(), [errors(gain) for _ in range(4)]) for _ in range(100)]
        return np.mean([min(own["p_value"] for own in trial) < 0.05 for trial in trials])

    assert share_found(0) <= 0.05 and share_found(3) > 0.9


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_rejects_what_its_steps_do(p_values):
    rejected = set()
    for rank, number in enumerate(np.argsort(p_values)):
        if p_values[number] * (len(p_values) - rank) >= 0.05:
            break
        rejected.add(number)
    assert rejected == set(np.flatnonzero(np.array(holm(p_values)) < 0.05))


def test_names_stay_text_in_latex():
    text = in_latex(Table("", ["setting", "%"], [[r"[a]_b & \input{x} 5%", "-1 ± 2"]]))
    assert r"{[}a]\_b \& \textbackslash{}input\{x\} 5\% & $-$1 $\pm$ 2 \\" in text.splitlines()
