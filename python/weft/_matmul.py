"""Matmul and grouped matmul."""

from __future__ import annotations

from typing import Any

from ._core import Error, run
from ._frameworks import Array, ArrayT, BlockScale, Framework, Shape, broadcast, framework_of, shape_of

GATED = {"reglu": "relu", "geglu_erf": "gelu_erf", "geglu_tanh": "gelu_tanh", "swiglu": "silu"}


def output_columns(columns: int, activation: object) -> int:
    return columns // 2 if isinstance(activation, str) and activation in GATED else columns


def product_type(framework: Framework, a: Array, b: Array, b_name: str, is_scaled: bool = False) -> Any:
    """The wider input's type, or for 8-bit inputs one that can hold their sums."""
    if framework_of(b, b_name).module is not framework.module:
        raise Error(f"{b_name} {framework.export_other(b)!s}")
    wider = a.dtype if a.dtype.itemsize >= b.dtype.itemsize else b.dtype
    if wider.itemsize > 1:
        return wider
    if wider == framework.dtype("i8"):
        return framework.dtype("f32" if is_scaled else "i32")
    return getattr(framework.module, "bfloat16", wider)


def _result_type(framework: Framework, a: Array, b: Array, is_scaled: bool, out_dtype: Any) -> Any:
    return product_type(framework, a, b, "b", is_scaled) if out_dtype is None else framework.dtype(out_dtype)


def _check_out_dtype(framework: Framework, out: Array, out_dtype: Any) -> None:
    if out_dtype is not None and out.dtype != framework.dtype(out_dtype):
        raise Error(f"out has the type {out.dtype}, but out_dtype is {out_dtype}")


def _with_axes(value: Any, adds_row: bool, adds_column: bool) -> Any:
    """Puts back the axes that a product with a vector drops. Numbers and None have none to lose."""
    if isinstance(value, BlockScale):
        return BlockScale(_with_axes(value.values, adds_row, adds_column), value.rows, value.cols)
    if not getattr(value, "shape", ()):
        return value
    if adds_column:
        value = value[..., None]
    return value[..., None, :] if adds_row else value


def _product_shape(a: Shape, b: Shape, activation: object) -> Shape:
    columns = (output_columns(b[-1], activation),) if len(b) > 1 else ()
    return (*broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns)


def matmul(
    a: ArrayT,
    b: Array,
    *,
    out: ArrayT | None = None,
    c: Array | None = None,
    alpha: complex | Array | None = None,
    beta: complex | Array | None = None,
    bias: Array | None = None,
    activation: str | None = None,
    scale_a: Array | BlockScale | None = None,
    scale_b: Array | BlockScale | None = None,
    out_dtype: Any = None,
    precision: str | None = None,
    batch_invariant: bool = False,
) -> ArrayT:
    """activation(alpha (scale_a a) @ (scale_b b) + beta c + bias), broadcast as by numpy.matmul.

    It runs on the framework's current stream, and copies nothing. `out` may be `c`.
    """
    framework = framework_of(a, "a")
    a_shape, b_shape = a.shape, shape_of(b, "b", 1)
    if out is None:
        dtype = a.dtype
        if out_dtype is not None or dtype is not b.dtype or dtype.itemsize == 1:
            dtype = _result_type(framework, a, b, scale_a is not None or scale_b is not None, out_dtype)
        is_plain = len(a_shape) == len(b_shape) == 2 and activation is None
        shape = (a_shape[0], b_shape[1]) if is_plain else _product_shape(a_shape, b_shape, activation)
        result = framework.empty(a, shape, dtype)
    else:
        shape_of(out, "out", (len(a_shape) > 1) + (len(b_shape) > 1))
        _check_out_dtype(framework, out, out_dtype)
        result = out

    d = result
    if len(a_shape) < 2 or len(b_shape) < 2:
        row, column = len(shape_of(a, "a", 1)) == 1, len(b_shape) == 1
        d, c, alpha, beta, bias = (_with_axes(x, row, column) for x in (d, c, alpha, beta, bias))
        b, scale_b = (_with_axes(x, False, column) for x in (b, scale_b))
    run(
        "matmul", framework.export, framework.stream(a), d, a, b, c, alpha, beta, bias, activation,
        scale_a, scale_b, precision, batch_invariant, None,
    )  # fmt: skip
    finished: ArrayT = framework.finished(result) if out is None else framework.wrote(out)
    return finished


def grouped_matmul(
    a: ArrayT,
    b: Array,
    offsets: Array,
    *,
    out: ArrayT | None = None,
    c: Array | None = None,
    alpha: complex | Array | None = None,
    beta: complex | Array | None = None,
    bias: Array | None = None,
    activation: str | None = None,
    scale_a: Array | BlockScale | None = None,
    scale_b: Array | BlockScale | None = None,
    out_dtype: Any = None,
    precision: str | None = None,
    batch_invariant: bool = False,
) -> ArrayT:
    """As matmul, where rows offsets[g] up to offsets[g + 1] of `a` are multiplied by b[g].

    Rows in no group are zero in a new result, and untouched in `out`. On a GPU the offsets are never read by
    the host, so bad ones raise at the next `sync`.
    """
    framework = framework_of(a, "a")
    rows, columns = shape_of(a, "a", 2)[-2], shape_of(b, "b", 3)[-1]
    if out is None:
        dtype = _result_type(framework, a, b, scale_a is not None or scale_b is not None, out_dtype)
        out = framework.empty(a, (rows, output_columns(columns, activation)), dtype)
        out[...] = 0
    shape_of(out, "out", 2)
    _check_out_dtype(framework, out, out_dtype)
    run(
        "grouped_matmul", framework.export, framework.stream(a), out, a, b, c, alpha, beta, bias, activation,
        scale_a, scale_b, precision, batch_invariant, offsets,
    )  # fmt: skip
    return framework.wrote(out)


def sync(array: Array) -> None:
    """Waits for the current stream of the array's device, and raises for faults that only the device saw."""
    framework = framework_of(array, "array")
    run("sync", framework.export, framework.stream(array), framework.empty(array, (), framework.dtype("f32")))
