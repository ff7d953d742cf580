"""What changes the fingerprint of a user's code, and what does not."""

import runpy
from functools import partial

import pytest

from affordlab.learners.drives.versions import version_of_function, version_of_object


@pytest.fixture
def load(tmp_path):
    """Run a script from a new file, and give its names."""

    def run(text):
        path = tmp_path / f"script_{len(list(tmp_path.iterdir()))}.py"
        path.write_text(text)
        return runpy.run_path(str(path))

    return run


def test_lambdas_on_one_line_are_told_apart():
    teachers = [lambda push: push > 1, lambda push: push < 1, lambda push: lambda: push, lambda push: 1]
    teachers.append(teachers[2](None))
    assert len(set(map(version_of_function, teachers))) == 5


def test_a_teacher_stays_the_same_when_the_script_around_it_changes(load):
    first = load("call = dict(seeds=1, teacher=lambda push: push > 1)\ndef rate(push):\n    return -push\n")
    second = load("def rate(push):\n    return -push  # why\ncall = dict(\n    teacher=lambda push: push>1, seeds=2)\n")
    assert version_of_function(first["call"]["teacher"]) == version_of_function(second["call"]["teacher"])
    assert version_of_function(first["rate"]) == version_of_function(second["rate"])
    assert version_of_function(first["rate"]) != version_of_function(load("def rate(push):\n    return +push")["rate"])


def test_a_closure_counts_its_settings_but_not_its_notes():
    def likes(outcome):
        notes = []

        def teacher(push):
            notes.append(push)
            return push == outcome

        return teacher

    used = likes("flip")
    used("slide")
    assert version_of_function(used) == version_of_function(likes("flip")) != version_of_function(likes("tilt"))


def test_functions_without_source_are_told_apart_by_names_and_constants():
    texts = ["lambda push: push.x > 1", "lambda push: push.x > 2", "lambda push: push.y > 1", "lambda push: push.x > 1"]
    versions = [version_of_function(eval(text)) for text in texts]
    assert len(set(versions)) == 3 and versions[0] == versions[-1]


class Scored:
    def __init__(self, score):
        self.score = score


def test_an_object_counts_its_attributes():
    versions = [version_of_object(Scored(score)) for score in (1, 2, lambda x: x, lambda x: -x, 1)]
    assert len(set(versions)) == 4 and versions[0] == versions[-1]


def test_partial_functions_methods_and_callable_objects_are_told_apart():
    def likes(outcome, push):
        return push.outcome[0] == outcome

    class Likes:
        def __init__(self, outcome):
            self.outcome = outcome

        def __call__(self, push):
            return likes(self.outcome, push)

        def dislikes(self, push):
            return not self(push)

    def versions(outcome):
        return [
            version_of_function(each) for each in (partial(likes, outcome), Likes(outcome), Likes(outcome).dislikes)
        ]

    assert versions("flip") == versions("flip")
    assert len({*versions("flip"), *versions("slide")}) == 6
