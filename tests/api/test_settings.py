import pytest

import affordlab


@pytest.mark.parametrize(
    ("config", "name", "value"),
    [
        ("SceneConfig", "actions", "Continuous"),
        ("SceneConfig", "start", None),
        ("LearnerConfig", "network", "Paper"),
        ("LearnerConfig", "features", "All"),
        ("ToolLearnerConfig", "hold_out", "E"),
        ("ExploreConfig", "playground", "Noisy"),
        ("LogFormat", "length_unit", "inch"),
    ],
)
def test_a_misspelt_choice_runs_no_other_experiment(config, name, value):
    with pytest.raises(affordlab.AffordlabError, match=f"--{name.replace('_', '-')} is {value!r}, but must be one of"):
        getattr(affordlab, config)(**{name: value})


def test_a_misspelt_device_is_refused():
    with pytest.raises(affordlab.AffordlabError, match="auto, cpu, cuda"):
        affordlab.load_tool_model(device="gpu")
