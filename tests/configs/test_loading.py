import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict

from facesieve import ConfigError
from facesieve.configs import PRESETS
from facesieve.configs.layers import load_layers
from facesieve.configs.loading import load_config

CLEAN = "min_face: 30\nmin_score: 0.001\ntracking:\n  remember_for: 4\n"


@pytest.fixture
def load(tmp_path):
    def load(content, **overrides):
        path = tmp_path / "my.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(config=path, **overrides)

    return load


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_written_out_in_full_reads_back_over_any_other(load, preset):
    config = load_config(preset)
    again = load(yaml.safe_dump(config.model_dump(mode="json")))
    assert again.modules == config.modules
    assert all(again.stages[name] == config.stages[name] for name in config.modules)


def test_a_file_changes_only_what_it_names_and_options_change_the_file(load):
    config, preset = load(CLEAN, min_face=40, min_score=None), load_config()
    assert (config.min_face, config.min_score, config.tracking.remember_for) == (40, 0.001, 4)
    assert config.tracking.find_within == preset.tracking.find_within
    assert config.stages == preset.stages


def test_a_list_is_replaced():
    first, *_, last = load_config().modules
    assert load_config(config={"modules": [first, last]}).modules == (first, last)


@pytest.mark.parametrize("content", ["", "# nothing yet\n", "tracking:\n  # remember_for: 9\n"])
def test_what_is_empty_changes_nothing(load, content):
    assert load(content) == load_config()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("30", "030"),
        CLEAN.replace("30", "'30'"),
    ],
)
def test_other_spellings_read_as_the_clean_file_does(load, content):
    assert load(content) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("min_fase: 30", "unknown key 'min_fase'; choose from .*min_face"),
        ("stages: {screen: {pases: 3}}", "unknown key 'stages.screen.pases'; choose from .*passes"),
        ("stages: {scren: {passes: 3}}", "unknown stage 'scren'; choose from .*screen"),
        ("modules: [scren]", "unknown module 'scren'; choose from .*screen"),
        ("min_score: 2", "bad value 2 for min_score: it should be less than or equal to 1"),
        ("min_score: yes", "bad value 'yes' for min_score"),
        ("min_score: 0,5", "bad value '0,5' for min_score"),
        ("min_face: 1:30", "bad value '1:30' for min_face"),
        ("min_face: 30\nmin_face: 40", "my.yaml, line 2: duplicate key 'min_face'"),
        ("tracking:\n\tremember_for: 4", "my.yaml, line 2"),
        ("- min_face", "should hold `key: value` lines"),
        (b"min_face: \xff", "save it as UTF-8"),
        pytest.param("#" * 1_000_001, "larger than 1 MB", id="large"),
        pytest.param("[" * 2000, "not a usable config", id="deep"),
    ],
)
def test_a_fault_is_named_in_one_line(load, content, message):
    with pytest.raises(ConfigError, match=message) as caught:
        load(content)
    assert "\n" not in str(caught.value)


def test_a_missing_file_and_an_unknown_preset(tmp_path):
    with pytest.raises(ConfigError, match="No such file"):
        load_config(config=tmp_path / "gone.yaml")
    with pytest.raises(ConfigError, match="choose from fast, balanced, accurate"):
        load_config("quick")


def test_keys_are_offered_inside_lists_and_optional_sections():
    class Step(BaseModel):
        model_config = ConfigDict(extra="forbid")
        rate: float = 1

    class Recipe(BaseModel):
        steps: tuple[Step, ...] = ()
        last: Step | None = None

    for layer in ({"steps": [{"rat": 1}]}, {"last": {"rat": 1}}):
        with pytest.raises(ConfigError, match=r"rat'; choose from rate$"):
            load_layers(Recipe, layer)


keys = st.sampled_from(["min_face", "modules", "stages", "tracking", "screen", "passes", "other", 3])
scalars = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3)
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=6)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(keys, values, max_size=2))
def test_any_mapping_loads_or_is_a_config_error(mapping):
    try:
        assert load_config(config=mapping).min_face > 0
    except ConfigError as error:
        assert "\n" not in str(error)
