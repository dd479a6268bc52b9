"""Whatever is passed gives the right answer or a clear error, and results stay the caller's."""

import copy
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pinocchio as pin
import pytest
from mechanisms import add_link, branched, corners, random_state, welds
from random_trees import random_robot, relative_error

from phyz_ros import Contact, Delassus, PhyzError, Robot, Step

ROBOT = random_robot(3, 20, floating=True)
CONTACTS = [*corners("link21"), Contact.point("link7"), *welds("link12")]
MASK = np.array([True, True, True, False, False, True])
STATE = random_state(ROBOT)
CALLS = {
    "delassus": lambda d, s, q, v, tau, **k: [d(q, **k)],
    "inertia": lambda d, s, q, v, tau, **k: [d.inertia(q, **k)],
    "step": lambda d, s, *state, **k: list(s(*state, **k)),
    "jacobians": lambda d, s, *state, **k: [s.jacobians(*state, **k).matrix],
    "dynamics": lambda d, s, *state, **k: list(s.dynamics(*state, **k)),
}


@pytest.fixture(scope="module")
def delassus():
    return Delassus(ROBOT, CONTACTS)


@pytest.fixture(scope="module")
def step():
    return Step(ROBOT, 1e-3, CONTACTS)


@pytest.fixture(params=CALLS)
def call(request, delassus, step):
    return lambda *state, **keywords: CALLS[request.param](delassus, step, *state, **keywords)


def same(results, expected):
    return all(np.array_equal(a, b) for a, b in zip(results, expected, strict=True))


def batch_of(count):
    return [np.array(x) for x in zip(*(random_state(ROBOT, k) for k in range(count)), strict=True)]


FORMS = {
    "list": lambda x: x.tolist(),
    "strided": lambda x: x.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda x: x[..., ::-1].copy()[..., ::-1],
    "fortran": np.asfortranarray,
    "float32": lambda x: x.astype(np.float32),
    "integer": lambda x: np.ceil(np.abs(x) + 0.1).astype(int),
    "big-endian": lambda x: x.astype(">f8"),
    "read-only": lambda x: np.frombuffer(x.tobytes()).reshape(x.shape),
    "unaligned": lambda x: np.frombuffer(bytearray(b"0" + x.tobytes()), offset=1).reshape(x.shape),
    "unpickled": lambda x: pickle.loads(pickle.dumps(x)),
    "subclass": lambda x: x.view(np.recarray),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_real_array_gives_the_same_bits(call, form):
    for state in STATE, batch_of(3):
        given = [FORMS[form](x) for x in state]
        assert same(call(*given), call(*(np.array(x, order="C").astype(float) for x in given)))


SPOILT = {
    "short": (lambda x: x[:-1].copy(), "shape"),
    "long": (lambda x: np.r_[x, 0.0], "shape"),
    "empty": (lambda x: np.empty(0), "shape"),
    "scalar": (lambda x: 1.0, "shape"),
    "column": (lambda x: x[:, None], "shape"),
    "3-D": (lambda x: x[None, None], "shape"),
    "None": (lambda x: None, "real numbers"),
    "complex": (lambda x: x + 0j, "real numbers"),
    "text": (lambda x: x.astype(str), "real numbers"),
    "ragged": (lambda x: [x, x[1:]], "not an array"),
    "NaN": (lambda x: np.r_[x[:-1], np.nan], "nan; it must be finite"),
    "infinity": (lambda x: np.r_[np.inf, x[1:]], r"\[0\] is inf"),
}


@pytest.mark.parametrize("fault", SPOILT)
def test_a_bad_configuration_is_named_and_leaves_no_trace(call, fault):
    (spoil, message), before = SPOILT[fault], call(*STATE)
    with pytest.raises(PhyzError, match=f"^q.*{message}"):
        call(spoil(STATE[0]), *STATE[1:])
    assert same(call(*STATE), before)


@pytest.mark.parametrize("fault", SPOILT)
@pytest.mark.parametrize("name", ["v", "tau"])
def test_a_bad_velocity_or_torque_is_named_and_leaves_no_trace(step, name, fault):
    (spoil, message), state = SPOILT[fault], dict(zip(("q", "v", "tau"), STATE, strict=True))
    for method in step, step.jacobians, step.dynamics:
        before = pickle.dumps(method(**state))
        with pytest.raises(PhyzError, match=f"^{name}.*{message}"):
            method(**state | {name: spoil(state[name])})
        assert pickle.dumps(method(**state)) == before


def test_a_rotation_of_zero_or_overflowing_length_is_refused(call):
    k, before = ROBOT.q_index[ROBOT.continuous][0], call(*STATE)
    for where, value, message in [
        (slice(3, 7), 0.0, "quaternion"),
        (slice(k, k + 2), 0.0, "continuous joint"),
        (slice(3, 7), 1e200, "too large"),
        (slice(k, k + 2), 1e200, "too large"),
    ]:
        q = STATE[0].copy()
        q[where] = value
        with pytest.raises(PhyzError, match=message):
            call(q, *STATE[1:])
        assert same(call(*STATE), before)


def test_a_joint_that_moves_no_inertia_is_refused():
    _, robot, contacts = branched(2, 1, 2)
    robot.model.inertias[robot.model.njoints - 1] = pin.Inertia.Zero()
    with pytest.raises(PhyzError, match="no inertia"):
        Delassus(robot, contacts)(random_state(robot)[0])


def test_a_mask_may_be_booleans_or_ones_and_zeros_but_not_indices(call):
    expected = call(*STATE, active=MASK)
    for active in MASK.tolist(), tuple(MASK), MASK.astype(int), MASK * 1.0, MASK.repeat(2)[::2]:
        assert same(call(*STATE, active=active), expected)
    for active in MASK[1:], MASK[None], np.arange(6), True, "yes", [[True], []], MASK * np.nan:
        with pytest.raises(PhyzError, match="active"):
            call(*STATE, active=active)


def test_a_result_is_never_overwritten_by_the_next_call(call):
    state = [x.copy() for x in STATE]
    first = call(*state)
    kept = copy.deepcopy(first)
    call(*random_state(ROBOT, 1))
    assert same(first, kept)
    assert same(state, STATE)


@pytest.mark.parametrize("count", [1, 3, 200])
def test_a_batch_has_the_bits_of_its_single_calls(call, count):
    q, v, tau = batch_of(count)
    singles = [call(q[k], v[k], tau[0], active=MASK) for k in range(count)]
    assert same(call(q, v, tau[0], active=MASK), map(np.array, zip(*singles, strict=True)))


def test_an_empty_batch_gives_empty_results(call):
    for empty, one in zip(call(*(x[:0] for x in batch_of(1))), call(*STATE), strict=True):
        assert empty.shape == (0, *one.shape)


def test_a_batch_names_the_state_that_failed(call, step):
    q, v, tau = batch_of(200)
    with pytest.raises(PhyzError, match=r"v must have shape .* \(200, 26\)"):
        step(q, v[:199], tau)
    q[170, 3:7] = 0.0
    with pytest.raises(PhyzError, match="state 170 .* quaternion"):
        call(q, v, tau)


def test_threads_may_share_one_object(call):
    states = [batch_of(130), STATE, batch_of(5)] * 4
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda state: call(*state), states))
    assert all(same(result, call(*state)) for result, state in zip(results, states, strict=True))


@pytest.mark.parametrize("state", [STATE, [x.tolist() for x in STATE], batch_of(3)])
def test_out_receives_the_result(delassus, step, state):
    W, (q, v), jacobians = delassus(state[0]), step(*state), step.jacobians(*state)
    outs = [np.full_like(x, np.nan) for x in (W, q, v, jacobians.matrix)]
    results = [
        delassus(state[0], out=outs[0]),
        *step(*state, out=(outs[1], outs[2])),
        step.jacobians(*state, out=type(jacobians)(outs[3])).matrix,
    ]
    assert all(result is out for result, out in zip(results, outs, strict=True))
    assert same(outs, [W, q, v, jacobians.matrix])


@pytest.mark.parametrize("state", [STATE, batch_of(3)])
def test_a_step_may_be_taken_in_place(step, state):
    q, v = state[0].copy(), state[1].copy()
    step(q, v, state[2], out=(q, v))
    assert same([q, v], step(*state))


def test_an_unfit_out_is_refused_and_left_alone(delassus, step):
    m = delassus.shape[0]
    unfit = np.ones((m, m - 1)), np.ones((m, m), "f4"), np.ones((m, 2 * m))[:, ::2], np.ones(m * m)
    for out in *unfit, FORMS["read-only"](np.ones((m, m))), [[1.0]]:
        for method in delassus, lambda q, out: step(*STATE, out=out):
            with pytest.raises(PhyzError, match="out must be"):
                method(STATE[0], out=out)
        with pytest.raises(PhyzError, match="out must be"):
            step.jacobians(*STATE, out=out)
        assert np.all(np.asarray(out) == 1)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_copies_outlive_the_original(clone):
    delassus, step = Delassus(ROBOT, CONTACTS), Step(ROBOT, 0.01, CONTACTS)
    expected = [each(delassus, step, *STATE) for each in CALLS.values()]
    delassus, step = clone(delassus), clone(step)
    assert all(map(same, (each(delassus, step, *STATE) for each in CALLS.values()), expected))


def test_a_later_change_to_the_robot_reaches_no_call_batch_or_copy():
    robot = Robot(ROBOT.model)
    delassus, step, state = Delassus(robot, CONTACTS), Step(robot), batch_of(1)
    robot.model.gravity.linear = np.zeros(3)
    robot.model.armature = np.ones(robot.nv)
    for clone in lambda x: x, copy.copy, lambda x: pickle.loads(pickle.dumps(x)):
        assert same(clone(step)(*state), Step(ROBOT)(*state))
        assert same(clone(delassus)(state[0]), Delassus(ROBOT, CONTACTS)(state[0]))
    assert relative_error(Step(robot)(*state)[1], step(*state)[1]) > 1e-4


def test_bad_settings_are_named(delassus):
    for dt in 0, -1, np.nan, "1e-3", [1e-3]:
        with pytest.raises(PhyzError, match="dt"):
            Step(ROBOT, dt)
    for damping in -1, np.nan, np.inf, None:
        with pytest.raises(PhyzError, match="damping"):
            delassus.inertia(STATE[0], damping=damping)
    for contacts in CONTACTS[0], ["link3"], None, [Contact("link3", (0, 0, 0), rows=4)]:
        with pytest.raises(PhyzError, match="contacts must be"):
            Delassus(ROBOT, contacts)
    with pytest.raises(PhyzError, match="unknown frame 'lnik3'"):
        Step(ROBOT, contacts=welds("lnik3"))
    with pytest.raises(PhyzError, match="must be a Robot"):
        Step(ROBOT.model)
    model = ROBOT.model.copy()
    model.jointPlacements[1].translation = np.ones(3)
    with pytest.raises(PhyzError, match="floating base"):
        Step(Robot(model))


def test_a_second_tree_beside_a_floating_base_is_refused():
    model = ROBOT.model.copy()
    door = add_link(model, 0, pin.JointModelRZ(), np.random.default_rng(0))
    with pytest.raises(PhyzError, match=f"'joint{door}' hangs from the world"):
        Delassus(Robot(model), CONTACTS)


def test_uncompiled_kernels_give_the_same_answer_within_numpys_bounds(tmp_path, delassus, step):
    file = tmp_path / "objects.pickle"
    file.write_bytes(pickle.dumps((delassus, step, STATE)))
    program = (
        "import pickle, sys; d, s, x = pickle.load(open(sys.argv[1], 'rb'));"
        "pickle.dump((d(x[0]), s.jacobians(*x).matrix), sys.stdout.buffer)"
    )
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, "-c", program, file], env=environment)
    W, AB = pickle.loads(output)
    assert relative_error(W, delassus(STATE[0])) < 1e-12
    assert relative_error(AB, step.jacobians(*STATE).matrix) < 1e-9
