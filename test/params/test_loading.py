"""Parameter files, overlays and overrides."""

import numpy as np
import pytest

from phyz_ros.errors import ParameterError
from phyz_ros.params import rcl_yaml
from phyz_ros.params.loading import load_params, parse_overrides, ros_arguments
from phyz_ros.params.presets import presets

HEAD = "/**:\n  ros__parameters:\n"


@pytest.fixture
def write(tmp_path):
    def write(body, name="robot.yaml", head=HEAD):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(head + "".join(f"    {line}\n" for line in body.splitlines()), "utf-8")
        return path

    return write


def block(key, rate):
    return f"{key}:\n  ros__parameters:\n    rate: {rate}\n"


@pytest.mark.parametrize("name", presets())
def test_every_preset_loads(name):
    assert load_params(name).tasks


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("kp: 100.0", "kp: 100").replace("1.0e-3", "1e-3").encode(),
        lambda text: text.replace("/**", "/robot/phyz_controller").encode(),
        lambda text: text.replace("/**", "/robot/*").encode(),
        lambda text: text.replace("/**", "/*/phyz_controller").encode(),
        lambda text: text.replace("rate: ", "rate:\t").encode(),
        lambda text: f"---\n{text}    use_sim_time: true\n...\n".encode(),
        lambda text: (text + block("controller_manager", "fast")).encode(),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, save):
    path = tmp_path / "robot.yaml"
    path.write_bytes(save(presets()["go2"].read_text()))
    assert load_params(path) == load_params("go2")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rat: 500.0", "3: unknown parameter 'rat'; did you mean 'rate'"),
        ("solvr:\n  max_iterations: 5", "4: .*did you mean 'solver.max_iterations'"),
        ("tasks:\n  a:\n    type: com\n    wieght: 1.0", "6: tasks.a.wieght: .*mean 'weight'"),
        ("tasks:\n  a: {type: com, frame: b}", "4: tasks.a.frame: unknown parameter"),
        ("tasks:\n  a: {type: postur}", "4: tasks.a: .*did you mean 'posture'"),
        ("tasks:\n  cmo: {kp: 1.0}", "4: tasks.cmo: needs a type"),
        ("tasks:\n  a: {type: force}", "4: tasks.a.contact: is required"),
        ("tasks:\n  a: {type: com, axes: y}", "4: tasks.a.axes: .*quote it"),
        ("tasks:\n  a: {type: com, kp: on}", "4: tasks.a.kp: must be a valid number"),
        ("contacts:\n  names: [left]\n  lfet: {radius: 0.1}", "4: .*did you mean 'left'"),
        ("contacts:\n  names: left", "4: .*must be a list"),
        ("joints:\n  knee: 0.5", "4: joints.knee is a group, .* joints.knee.stance"),
        ("solver: fast", "3: solver is a group"),
        ("rate: 1.0", "3: rate: must be greater than or equal to 10, not 1.0"),
        ("rate: .nan", "3: rate: must be a finite number"),
        ("rate: 1,5", "3: rate: must be a valid number, not '1,5'"),
        ("rate: '100'", "3: rate: .*use no quotes"),
        ("rate: \xa0100.0", "3: .*U.00A0, a no-break"),
        ("rate: 100.0\nrate: 200.0", "4: rate is also set on line 3"),
        ("payload:\n  com: [0, 0.1, 0]", "4: payload.com mixes float and int.*0.0"),
        ("payload:\n  com: [0.0, 0.1]", "4: payload.com: .*at least 3"),
        ("payload:", "3: payload has no value"),
        ("rate: &a 100.0\nswing.kp: *a", "4: ROS 2 takes no aliases"),
        ("joints:\n  knee: {}", "4: ROS 2 misreads the empty map"),
        ("joints:\n  a.1: {stance: 0.1}", "4: ROS 2 misreads a map under a key with a dot"),
        ("swing: {kp:1.0}", "3: .*space after the colon"),
        ("swing:\n\tkp: 1.0", "4: not valid YAML.*not tabs"),
        ("a: " + "[" * 100_000, "3: "),
        ("a: " + "{a: " * 100_000, "3: nesting is over the limit"),
        ("a: [" + "1, " * 200_000 + "]", "3: over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_line(write, body, message):
    with pytest.raises(ParameterError, match=f"robot.yaml:{message}"):
        load_params(write(body))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no parameters"),
        ("rate: 100.0\n", "outside `ros__parameters`"),
        ("<robot name='a'/>", "not a map"),
        ("ros__parameters:\n  rate: 100.0\n", "no node key"),
        ("/**:\n  ros_parameters:\n    rate: 100.0\n", "must be 'ros__parameters'"),
        (block("phyz_controler", 100), "did you mean 'phyz_controller'"),
        (block("/**", 100) + block("phyz_controler", 200), "did you mean 'phyz_controller'"),
        (block("my_node", 100), "does not match the node '/phyz_controller'"),
        (block("/a/phyz_controller", 100) + block("/b/phyz_controller", 100), "several namespaces"),
        ("#" * (rcl_yaml.MAX_BYTES + 1), "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_ros_would_pass_over_is_refused(write, text, message):
    with pytest.raises(ParameterError, match=message):
        load_params(write("", head=text))


def test_a_missing_file_gets_the_nearest_name(write, tmp_path):
    write("rate: 100.0")
    with pytest.raises(ParameterError, match="did you mean 'robot.yaml'"):
        load_params(tmp_path / "robt.yaml")
    with pytest.raises(ParameterError, match="did you mean 'talos'"):
        load_params("tallos")
    with pytest.raises(ParameterError, match="is a folder"):
        load_params(tmp_path)


def test_a_namespace_is_chosen_by_the_node_or_an_override(write):
    path = write("", head=block("/a/phyz_controller", 100) + block("/b/phyz_controller", 200))
    assert load_params(path, node="/a/phyz_controller").rate == 100
    assert load_params(path, {"__ns": "/b"}).rate == 200


def test_a_key_for_this_node_in_another_namespace_is_refused(write):
    path = write("", head=block("/**", 100) + block("phyz_controller", 200))
    assert load_params(path, node="/robot/phyz_watchdog").rate == 100
    with pytest.raises(ParameterError, match="does not match the node '/robot/phyz_controller'"):
        load_params(path, node="/robot/phyz_controller")


def test_overlays_apply_in_order_and_overrides_last(write):
    first = write("rate: 250\ntasks.com.kp: 7", "first.yaml")
    second = write("rate: 500.5\nswing: {kp: 1.0}", "second.yaml")
    params = load_params(["go2", first, second], {"swing.kp": 2})
    assert (params.rate, params.tasks["com"].kp, params.swing.kp) == (500.5, 7, 2)
    assert params.contacts == load_params("go2").contacts


def test_a_urdf_path_is_relative_to_the_file_that_gives_it(write, tmp_path, monkeypatch):
    base = write("robot: {urdf: models/a.urdf}", "one/base.yaml")
    overlay = write("rate: 100.0", "two/overlay.yaml")
    monkeypatch.chdir(overlay.parent)
    assert load_params([base, overlay]).robot.urdf == str(tmp_path / "one/models/a.urdf")
    assert load_params(base, {"robot.urdf": "b.urdf"}).robot.urdf == str(tmp_path / "two/b.urdf")
    assert load_params(base, {"robot_description": "<robot/>"}).robot.urdf == "<robot/>"


def test_overrides_take_python_values_and_whole_groups():
    overrides = {
        "payload.com": np.array([0.0, 0.1, 0.2]),
        "robot.passive_joints": ("a",),
        "tasks": {"hold": {"type": "posture", "kp": np.float64(3)}},
    }
    params = load_params("go2", overrides)
    assert params.payload.com == [0, 0.1, 0.2]
    assert params.robot.passive_joints == ["a"]
    assert {name: task.kp for name, task in params.tasks.items()} == {"hold": 3}


def test_override_text_is_typed_by_the_parameter():
    texts = ["actuation.delay=1e-3", "tasks.com.axes=y", "tasks.base.orientation_axes="]
    texts += ["payload.com:=[0, 0.5, 0]", "autostart=true", "solver.max_iterations=1e3"]
    params = load_params("go2", parse_overrides(texts))
    assert (params.actuation.delay, params.tasks["com"].axes) == (0.001, "y")
    assert (params.tasks["base"].orientation_axes, params.payload.com) == ("", [0, 0.5, 0])
    assert (params.autostart, params.solver.max_iterations) == (True, 1000)


@pytest.mark.parametrize("text", ["rate", "=1", "rate=", "rate=[1", "rate={a: 1}", "rat=1"])
def test_bad_override_text_is_refused(text):
    with pytest.raises(ParameterError, match="rat|=1"):
        load_params("go2", parse_overrides([text]))


@pytest.mark.parametrize("source", [None, 3, {"rate": 500}, ["go2", None]])
def test_a_source_that_is_no_name_or_path_is_refused(source):
    with pytest.raises(ParameterError, match="name or a path"):
        load_params(source)


def test_overrides_that_are_no_map_are_refused():
    with pytest.raises(ParameterError, match="dotted names"):
        load_params("go2", ["rate=500"])


def test_a_ros_command_line_gives_its_files_and_overrides():
    line = "node -p a:=0 --ros-args --params-file a.yaml -p rate:=50 -p other:rate:=60"
    line += " --param phyz_controller:swing.kp:=2.5 -- -p b:=0 --ros-args --params-file b.yaml"
    assert ros_arguments(line.split(), "/robot/phyz_controller") == (
        ["a.yaml", "b.yaml"],
        {"rate": 50, "swing.kp": 2.5},
    )
