"""Dotted names, live changes and dumps."""

from functools import reduce

import pytest
import yaml

from phyz_ros.errors import ParameterError
from phyz_ros.params.dump import dump, dump_values
from phyz_ros.params.flat import change, describe, flatten, unflatten
from phyz_ros.params.loading import load_params
from phyz_ros.params.presets import presets

ODD_NAMES = [
    "arm.1",
    "left leg",
    "a/b",
    "1",
    "y",
    "1e3",
    "ns::knee",
    "génou",
    "#1",
    "it's",
    "a.b.c",
]


@pytest.fixture(scope="module")
def go2():
    return load_params("go2")


@pytest.mark.parametrize("name", presets())
def test_flat_names_and_dumps_load_again(name, tmp_path):
    params = load_params(name)
    (tmp_path / "dump.yaml").write_text(dump(params))
    for again in (unflatten(flatten(params)), load_params(tmp_path / "dump.yaml")):
        assert again == params
        assert (list(again.contacts), list(again.tasks)) == ([*params.contacts], [*params.tasks])


def test_joint_names_may_hold_odd_characters(tmp_path):
    stances = {f"joints.{name}.stance": float(index) for index, name in enumerate(ODD_NAMES)}
    params = unflatten({**stances, "actuation.joints": ODD_NAMES})
    assert [params.joints[name].stance for name in ODD_NAMES] == list(stances.values())
    (tmp_path / "dump.yaml").write_text(dump(params), encoding="utf-8")
    assert load_params(tmp_path / "dump.yaml") == params


def test_contacts_keep_their_order_when_ros_sorts_the_names():
    params = load_params("go2", {"contacts.names": ["RR_foot", "FL_foot", "RL_foot", "FR_foot"]})
    assert list(unflatten(dict(sorted(flatten(params).items()))).contacts) == list(params.contacts)


def test_a_dump_in_the_form_of_ros2_param_dump_loads(go2, tmp_path):
    """That command nests at every dot, sorts the keys, and writes an unset value as null."""
    params, tree = change(go2, {"joints.arm.1.effort_limit": 5.0}), {}
    for name, value in {**flatten(params), "use_sim_time": False}.items():
        *keys, leaf = name.split(".")
        reduce(lambda node, key: node.setdefault(key, {}), keys, tree)[leaf] = value
    (tmp_path / "a.yaml").write_text(yaml.dump({"/phyz_controller": {"ros__parameters": tree}}))
    assert load_params(tmp_path / "a.yaml") == params


def test_an_overlay_of_a_few_values_loads_on_its_base(tmp_path):
    overlay = tmp_path / "overlay.yaml"
    overlay.write_text(dump_values({"payload.mass": 2.0, "payload.com": [1e-9, 0, 0.1]}))
    payload = load_params(["go2", overlay]).payload
    assert (payload.mass, payload.com) == (2, [1e-9, 0, 0.1])


def test_every_flat_name_is_described(go2):
    assert all(describe(go2, name).description for name in flatten(go2, ["other_joint"]))
    friction = describe(go2, "contacts.FL_foot.friction")
    assert (friction.tunable, friction.kind, friction.allowed) == (True, float, "> 0, <= 10")
    assert not describe(go2, "rate").tunable


def test_a_change_gives_what_a_file_would_and_leaves_the_original(go2):
    changes = {"tasks.com.kp": 80, "contacts.FL_foot.friction": 0.4, "swing.kd": 3.0}
    changes |= {"joints.other.effort_limit": 5.0, "rate": 1000, "use_sim_time": True}
    changed = change(go2, changes)
    assert changed == load_params("go2", changes)
    assert (list(changed.tasks), list(changed.contacts)) == (list(go2.tasks), list(go2.contacts))
    assert change(changed, {"swing.kd": None}).swing.kd is None
    assert go2 == load_params("go2")


def test_setting_every_value_to_itself_changes_nothing(go2):
    assert change(go2, flatten(go2)) == go2


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("tasks.base.kp", -1.0, "tasks.base.kp: must be greater than or equal to 0"),
        ("tasks.base.kp", float("nan"), "tasks.base.kp"),
        ("tasks.base.kp", True, "must be a valid number"),
        ("contacts.FL_foot.normal", [0.0, 0.0, 0.0], "cannot be zero"),
        ("rate", 500.0, "rate is structural"),
        ("contacts.names", ["FL_foot"], "structural"),
        ("tasks.com.type", "posture", "structural"),
        ("tasks.bas.kp", 1.0, "did you mean 'base'"),
        ("contacts.FL.friction", 1.0, "unknown entry"),
        ("tasks.base.kpp", 1.0, "did you mean 'kp'"),
    ],
)
def test_one_bad_value_refuses_the_whole_change(go2, name, value, message):
    with pytest.raises(ParameterError, match=message):
        change(go2, {"tasks.com.kp": 80.0, name: value})
    assert go2 == load_params("go2")
