"""The vector routines. A vector is an array's last axis, and the axes before it broadcast."""

from __future__ import annotations

from typing import Any

from ._core import Error, run
from ._frameworks import Array, ArrayT, broadcast, framework_of, shape_of
from ._matmul import product_type


def _update(routine: str, name: str, target: ArrayT, *values: object) -> ArrayT:
    framework = framework_of(target, name)
    run(routine, framework.export, framework.stream(target), target, *values)
    return framework.wrote(target)


def _reduce(routine: str, x: Array, *others: Array) -> Any:
    framework = framework_of(x, "x")
    shape, dtype = shape_of(x, "x", 1)[:-1], x.dtype
    for y in others:
        shape = broadcast(shape, shape_of(y, "y", 1)[:-1])
    if routine == "iamax":
        dtype = framework.types["i64"]
    elif not others and dtype in (framework.types["c32"], framework.types["c64"]):
        dtype = framework.types["f32" if dtype.itemsize == 8 else "f64"]
    result = framework.empty(x, shape, dtype)
    run(routine, framework.export, framework.stream(x), result, x, *others)
    return framework.finished(result)


def dot(x: Array, y: Array) -> Any:
    """The sum of x y."""
    return _reduce("dot", x, y)


def vdot(x: Array, y: Array) -> Any:
    """The sum of conj(x) y."""
    return _reduce("vdot", x, y)


def nrm2(x: Array) -> Any:
    """The Euclidean norm, with no overflow or underflow on the way."""
    return _reduce("nrm2", x)


def asum(x: Array) -> Any:
    """The sum of |real| + |imag|."""
    return _reduce("asum", x)


def iamax(x: Array) -> Any:
    """The first index, from 0, of the largest |real| + |imag|."""
    return _reduce("iamax", x)


def axpy(alpha: complex | Array, x: Array, y: ArrayT) -> ArrayT:
    """y = alpha x + y, in place."""
    return _update("axpy", "y", y, alpha, x)


def axpby(alpha: complex | Array, x: Array, beta: complex | Array, y: ArrayT) -> ArrayT:
    """y = alpha x + beta y, in place."""
    return _update("axpby", "y", y, alpha, x, beta)


def scal(alpha: complex | Array, x: ArrayT) -> ArrayT:
    """x = alpha x, in place."""
    return _update("scal", "x", x, alpha)


def copy(x: Array, y: ArrayT) -> ArrayT:
    """y = x, converted to y's type."""
    return _update("copy", "y", y, x)


def swap(x: Array, y: Array) -> None:
    """Exchanges the contents of x and y."""
    _update("swap", "x", x, y)
    framework_of(y, "y").wrote(y)


def gemv(
    a: ArrayT,
    x: Array,
    y: ArrayT | None = None,
    *,
    alpha: complex | Array | None = None,
    beta: complex | Array | None = None,
) -> ArrayT:
    """y = alpha a @ x + beta y, in place or in a new y. Left out, beta is 0."""
    framework = framework_of(a, "a")
    a_shape, x_shape = shape_of(a, "a", 2), shape_of(x, "x", 1)
    if y is not None:
        return _update("gemv", "y", y, a, x, alpha, beta)
    if beta is not None:
        raise Error("beta is given, but y is missing")
    dtype = a.dtype
    if dtype is not x.dtype or dtype.itemsize == 1:
        dtype = product_type(framework, a, x, "x")
    result: ArrayT = framework.empty(a, (*broadcast(a_shape[:-2], x_shape[:-1]), a_shape[-2]), dtype)
    run("gemv", framework.export, framework.stream(a), result, a, x, alpha, None)
    return result


def ger(alpha: complex | Array, x: Array, y: Array, a: ArrayT) -> ArrayT:
    """a = alpha outer(x, y) + a, in place."""
    shape_of(a, "a", 2)
    return _update("ger", "a", a, x, y, alpha)
