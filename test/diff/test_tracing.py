"""What a trace records, and what it leaves out."""

import numpy as np
import pytest

from phyz_ros.compiled import Matrix, Rows, Struct, lanes, select, surely, zeros
from phyz_ros.diff.tracing import Tape, traceable
from phyz_ros.spatial import cross, vector


def test_a_cross_product_costs_nine_operations_however_many_lanes_hold_it():
    tape = Tape()
    a, b = (vector(*tape.inputs(3)) for _ in range(2))
    assert tape.count(cross(a, b)) == {"times": 6, "minus": 3}


def test_constants_fold_and_unused_results_do_not_count():
    tape = Tape()
    x, y = tape.inputs(2)
    np.sin(x)
    assert (x * 1.0 + y * np.float64(0.0) - 0.0) is x
    assert tape.count([x * y + y * x, 2.0 - x, x - 2.0]) == {"times": 1, "plus": 1, "minus": 2}


def test_a_symbol_is_selected_on_and_never_branched_on():
    tape = Tape()
    (x,) = tape.inputs(1)
    assert not surely(x > 0.0)
    assert tape.count([select(x < 0.0, 0.0, x)]) == {"lt": 1, "if_else": 1}
    with pytest.raises(TypeError, match="select"):
        bool(x > 0.0)


class Arrays(Struct):
    rows: Rows
    matrix: Matrix


def test_rows_are_copies_and_sub_arrays_are_views_as_in_compiled_code():
    original = Arrays(rows=zeros(2, 8), matrix=zeros(2, 8))
    s = traceable(original)
    packed, sliced, view = s.rows[0], s.matrix[0, lanes(0)], s.matrix[0]
    s.rows[0] = s.matrix[0, lanes(0)] = 1.0
    assert (packed[0], sliced[0], view[0], original.rows[0, 0]) == (0.0, 0.0, 1.0, 0.0)
