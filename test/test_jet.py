"""`Jet`, against polynomials and sinusoids whose derivatives are known."""

import numpy as np
import pytest
from numpy.polynomial import Polynomial

from phyz_ros import Jet, PhyzError

NAMES = ["value", "velocity", "acceleration", "jerk", "snap", "crackle", "pop"]
QUARTIC = Polynomial([1.0, -2.0, 0.5, 3.0, -1.5])


def jet_of(polynomial, t, order=4):
    return Jet([polynomial.deriv(k)(t) for k in range(order + 1)])


def test_row_k_is_the_kth_derivative():
    data = np.arange(27.0).reshape(9, 3)
    jet = Jet(data)
    assert (jet.order, jet.dim, len(jet)) == (8, 3, 9)
    np.testing.assert_array_equal([getattr(jet, name) for name in NAMES], data[:7])
    np.testing.assert_array_equal(jet[8], data[8])
    np.testing.assert_array_equal(list(jet), data)


def test_one_dimensional_data_is_a_scalar_signal():
    jet = Jet(np.array([1, 2, 3]))
    assert (jet.order, jet.dim, jet.data.shape) == (2, 1, (3, 1))
    assert (type(jet[1]), jet[1], jet.acceleration) == (float, 2, 3)


def test_the_factories_stack_derivatives():
    assert Jet.zeros(order=4, dim=3) == Jet(np.zeros((5, 3)))
    assert Jet.from_list([np.ones(2), (2, 3)]).data.tolist() == [[1, 1], [2, 3]]
    assert Jet.from_list([1.0, 2.0]).dim == 1


@pytest.mark.parametrize("order", range(6))
def test_a_named_derivative_above_the_order_is_an_attribute_error(order):
    assert [hasattr(Jet.zeros(order, 2), name) for name in NAMES] == [k <= order for k in range(7)]


@pytest.mark.parametrize("index", [-1, 3])
def test_an_index_outside_the_order_is_an_index_error(index):
    with pytest.raises(IndexError):
        Jet.zeros(2, 3)[index]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Jet(1.0),
        lambda: Jet(np.zeros((2, 2, 2))),
        lambda: Jet([]),
        lambda: Jet(np.zeros((2, 0))),
        lambda: Jet([1j, 2]),
        lambda: Jet(["1", "2"]),
        lambda: Jet.from_list([]),
        lambda: Jet.from_list([[1, 2], [3]]),
        lambda: Jet.zeros(-1, 3),
        lambda: Jet.zeros(2, 3).truncate(3),
        lambda: Jet.zeros(2, 3).truncate(-1),
        lambda: Jet.zeros(0, 3).differentiate(),
        lambda: Jet.zeros(1, 3).prolong(lambda jet: np.zeros(2)),
        lambda: Jet.zeros(1, 2).prolong(lambda jet: [1, [2]]),
        lambda: Jet.zeros(1, 2).prolong(lambda jet: jet.value, times=1.5),
        lambda: Jet.from_list(3),
        lambda: Jet.zeros(1.5, 3),
        lambda: Jet.zeros(2, 3).truncate(0.5),
        lambda: Jet.zeros(2, 3).shift(np.nan),
        lambda: Jet.zeros(2, 3).evaluate([0.1, 0.2]),
    ],
)
def test_bad_data_and_orders_are_value_errors(make):
    with pytest.raises(ValueError, match="jet|derivative") as refusal:
        make()
    assert isinstance(refusal.value, PhyzError)


def test_differentiating_and_truncating_match_the_polynomial():
    jet = jet_of(QUARTIC, 0.7)
    assert jet.differentiate() == jet_of(QUARTIC.deriv(), 0.7, order=3)
    assert jet.truncate(2) == jet_of(QUARTIC, 0.7, order=2)
    assert jet.truncate(4) == jet


def test_shifting_follows_the_polynomial():
    np.testing.assert_allclose(jet_of(QUARTIC, 0.7).shift(-1.2), jet_of(QUARTIC, -0.5))
    assert jet_of(QUARTIC, 0.7).evaluate(0.3) == pytest.approx(QUARTIC(1.0))


def test_the_powers_of_an_integer_time_do_not_wrap_around():
    assert Jet(np.eye(11)[10]).evaluate(np.int64(100)) == pytest.approx(1e20 / 3628800)


def test_prolonging_an_oscillator_gives_the_derivatives_of_a_sine():
    sine = [3.0**k * np.sin(0.4 + k * np.pi / 2) for k in range(6)]
    jet = Jet(sine[:2]).prolong(lambda jet: -9 * jet[jet.order - 1], times=4)
    np.testing.assert_allclose(list(jet), sine)


def test_numpy_sees_the_data_and_copies_only_when_asked():
    source = np.ones((2, 3))
    jet = Jet(source)
    assert np.asarray(jet) is jet.data
    for other in (source, np.array(jet), jet.truncate(1).data, jet.differentiate().data):
        assert not np.shares_memory(other, jet.data)
    with pytest.raises(ValueError, match="without a copy"):
        jet.__array__(np.float32, copy=False)


def test_jets_are_equal_when_their_shapes_and_values_are():
    assert Jet([1, 2]) == Jet([[1.0], [2.0]])
    assert all(Jet([1, 2]) != other for other in (Jet([[1, 2]]), Jet([1, 3]), [1, 2], None))
