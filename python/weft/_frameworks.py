"""What differs between NumPy, PyTorch and CuPy. weft imports none of them: an array brings its own."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Complex
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ._core import Error

if TYPE_CHECKING:
    from ._core import Exported


class Array(Protocol):
    """A NumPy, PyTorch or CuPy array."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, index: Any, /) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=Array)
Shape = tuple[int, ...]

_TYPE_NAMES = {
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "c32": "complex64",
    "c64": "complex128", "i8": "int8", "i32": "int32", "i64": "int64", "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
}  # fmt: skip


@dataclass(frozen=True)
class BlockScale:
    """Scales that each apply to a block of `rows` x `cols` elements of an operand."""

    values: Array
    rows: int
    cols: int

    def __post_init__(self) -> None:
        if not (0 < self.rows < 2**31 and 0 < self.cols < 2**31):
            raise Error(f"a block is {self.rows} x {self.cols}, but its sizes must be from 1 to 2^31 - 1")


class Framework(ABC):
    def __init__(self, module: Any) -> None:
        self.module = module
        self.types = {
            name: getattr(module, long)
            for short, long in _TYPE_NAMES.items()
            if hasattr(module, long)
            for name in (short, long)
        }

    @abstractmethod
    def export(self, value: Any) -> Exported: ...

    @abstractmethod
    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        """A new array on `like`'s device."""

    def stream(self, like: Any) -> int:
        return 0

    def wrote(self, array: ArrayT) -> ArrayT:
        """Says that the caller's array has changed."""
        return array

    def finished(self, result: Any) -> Any:
        """A new array, as the framework's own functions would return it."""
        return result

    def dtype(self, given: Any) -> Any:
        """The framework's type for a name, or `given` itself."""
        if not isinstance(given, str):
            return given
        if given not in self.types:
            names = ", ".join(short for short in _TYPE_NAMES if short in self.types)
            raise Error(f"out_dtype is {given!r}, but with {self.module.__name__} must be one of: {names}")
        return self.types[given]

    def export_other(self, value: object) -> Exported:
        if isinstance(value, (float, int, Complex)):  # The abstract type is slow to test for.
            return complex(value)
        if not isinstance(value, BlockScale):
            kind = type(value)
            return (
                f"is a {kind.__module__}.{kind.__name__}, but the call's arrays are {self.module.__name__}'s"
            )
        values: Any = self.export(value.values)
        return values if isinstance(values, str) else (values, False, value.rows, value.cols)


class NumPy(Framework):
    def export(self, value: Any) -> Exported:
        if not isinstance(value, self.module.ndarray):
            return self.export_other(value)
        if hasattr(value, "mask"):
            return "is a masked array, whose mask would be ignored"
        try:
            # Only DLPack 1 can say that an array is read-only, and only NumPy 2.1 and later speak it.
            capsule: Exported = (
                value.__dlpack__() if value.flags.writeable else value.__dlpack__(max_version=(1, 0))
            )
        except (BufferError, TypeError) as error:
            return f"({value.dtype}) can't be shared: {error}"
        return capsule

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return self.module.empty(shape, dtype)

    def finished(self, result: Any) -> Any:
        return result if result.ndim else result[()]


class CuPy(Framework):
    def export(self, value: Any) -> Exported:
        if not isinstance(value, self.module.ndarray):
            return self.export_other(value)
        try:
            # weft runs on CuPy's own stream, so there is nothing to wait for.
            capsule: Exported = value.__dlpack__(stream=-1)
        except (BufferError, ValueError) as error:
            return f"({value.dtype}) can't be shared: {error}"
        return capsule

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        if like.device.id == self.module.cuda.runtime.getDevice():
            return self.module.empty(shape, dtype)
        with like.device:
            return self.module.empty(shape, dtype)

    def stream(self, like: Any) -> int:
        pointer: int = self.module.cuda.get_current_stream(like.device.id).ptr
        return pointer


class PyTorch(Framework):
    """Tensor.__dlpack__ and current_stream each cost more than a whole product, so it uses what they call."""

    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self.tensor_type = module.Tensor
        self.to_dlpack = module.utils.dlpack.to_dlpack
        self.forward_ad = module.autograd.forward_ad

    def has_tangent(self, tensor: Any) -> bool:
        return self.forward_ad.unpack_dual(tensor).tangent is not None

    def export(self, value: Any) -> Exported:
        if not isinstance(value, self.tensor_type):
            return self.export_other(value)
        if value.requires_grad and self.module.is_grad_enabled():
            return "needs a gradient, which this call would lose; use weft.torch.linear, or torch.no_grad()"
        if self.forward_ad._current_level >= 0 and self.has_tangent(value):
            return "has a forward-mode tangent, which this call would lose"
        if value.is_neg():
            return "is a negated view; pass its resolve_neg()"
        try:
            capsule: Any = self.to_dlpack(value)
        except (BufferError, RuntimeError) as error:
            return f"can't be shared: {error}"
        return (capsule, True, 0, 0) if value.is_conj() else capsule

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        return like.new_empty(shape, dtype=dtype)

    def stream(self, like: Any) -> int:
        pointer: int = self.module._C._cuda_getCurrentRawStream(like.get_device()) if like.is_cuda else 0
        return pointer

    def wrote(self, array: ArrayT) -> ArrayT:
        # Autograd then refuses a backward pass that had saved the old values.
        self.module.autograd.graph.increment_version(array)
        return array


_by_type: dict[type, Framework] = {}


def framework_of(array: object, name: str) -> Framework:
    known = _by_type.get(type(array))
    if known:
        return known
    for module_name, type_name, make in (
        ("numpy", "ndarray", NumPy),
        ("torch", "Tensor", PyTorch),
        ("cupy", "ndarray", CuPy),
    ):
        module = sys.modules.get(module_name)
        if module and isinstance(array, getattr(module, type_name)):
            return _by_type.setdefault(type(array), make(module))
    raise Error(f"{name} is a {type(array).__name__}, but must be a NumPy, PyTorch or CuPy array")


def shape_of(array: Any, name: str, least_axes: int) -> Shape:
    shape: Shape | None = getattr(array, "shape", None)
    if shape is None:
        raise Error(f"{name} is a {type(array).__name__}, but must be a NumPy, PyTorch or CuPy array")
    if len(shape) < least_axes:
        raise Error(f"{name} has the shape {tuple(shape)}, but needs {least_axes} or more axes")
    return shape


def broadcast(first: Shape, second: Shape) -> Shape:
    """The shape that two sets of batch axes broadcast to."""
    if first == second or not second:
        return first
    axes = max(len(first), len(second))
    pairs = list(zip(*((1,) * (axes - len(shape)) + tuple(shape) for shape in (first, second)), strict=True))
    if any(x != y and 1 not in (x, y) for x, y in pairs):
        raise Error(f"the batch axes {tuple(first)} and {tuple(second)} don't broadcast")
    return tuple(y if x == 1 else x for x, y in pairs)
