import numpy as np
import pytest
import weft
from cases import TYPES, assert_same, strided, whole_numbers
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

SHAPES = array_shapes(min_dims=1, max_dims=5, min_side=0, max_side=4)
DTYPES = st.sampled_from(TYPES)


def draw_for(data, signature, dtype):
    shapes = data.draw(mutually_broadcastable_shapes(signature=signature, max_dims=3, min_side=0, max_side=4))
    return [data.draw(strided(shape, dtype)) for shape in (*shapes.input_shapes, shapes.result_shape)]


@given(DTYPES, st.data())
def test_dot(dtype, data):
    x, y, _ = draw_for(data, "(n),(n)->()", dtype)
    assert_same(weft.dot(x, y), (x * y).sum(-1))
    assert_same(weft.vdot(x, y), (x.conj() * y).sum(-1))


@given(SHAPES, DTYPES, st.data())
def test_norms_and_the_largest(shape, dtype, data):
    x = data.draw(strided(shape, dtype))
    sizes = abs(x.real) + abs(x.imag)
    assert_same(weft.asum(x), sizes.sum(-1))
    found = weft.nrm2(x)
    assert found.dtype == x.real.dtype
    np.testing.assert_allclose(
        found, np.linalg.norm(x.astype(np.complex128), axis=-1), 2 * np.finfo(dtype).eps
    )
    if shape[-1]:
        assert_same(weft.iamax(x), sizes.argmax(-1))


@pytest.mark.parametrize("size", [1e30, 1e-30])
def test_nrm2_neither_overflows_nor_underflows(size):
    assert weft.nrm2(np.array([3 * size, 4 * size], np.float32)) / size == pytest.approx(5)


@given(SHAPES, DTYPES, st.data())
def test_updates(shape, dtype, data):
    x, y = data.draw(strided(shape, dtype)), data.draw(strided(shape, dtype))
    old_x, old_y = x.copy(), y.copy()
    weft.swap(x, y)
    assert_same(x, old_y)
    assert_same(y, old_x)
    assert weft.axpy(2, x, y) is y
    assert_same(y, 2 * old_y + old_x)
    assert_same(weft.axpby(-1, x, 3, y), 5 * old_y + 3 * old_x)
    assert_same(weft.scal(-2, x), -2 * old_y)
    assert_same(weft.copy(x, np.empty(shape, np.complex128)), x.astype(np.complex128))


def test_a_factor_for_each_vector():
    x, factors = whole_numbers((3, 4), np.float32), whole_numbers((3, 1), np.float32, 1)
    assert_same(weft.scal(factors, x.copy()), factors * x)


@given(DTYPES, st.data())
def test_gemv(dtype, data):
    a, x, y = draw_for(data, "(m,k),(k)->(m)", dtype)
    product = (a @ x[..., None])[..., 0]
    assert_same(weft.gemv(a, x), product)
    expected = 2 * product - y
    assert_same(weft.gemv(a, x, y, alpha=2, beta=-1), expected)


@given(DTYPES, st.data())
def test_ger(dtype, data):
    x, y, a = draw_for(data, "(m),(n)->(m,n)", dtype)
    expected = 2 * x[..., :, None] * y[..., None, :] + a
    assert_same(weft.ger(2, x, y, a), expected)


def test_gemv_of_8_bit_inputs_has_room_for_its_sums():
    a, x = whole_numbers((4, 30), np.int8) * 40, whole_numbers((30,), np.int8, 1)
    exact = a.astype(np.int32) @ x
    assert abs(exact).max() > 127
    assert_same(weft.gemv(a, x), exact)
    assert_same(weft.gemv(a, x.astype(np.float16)), exact.astype(np.float16))
