"""A linear layer with a fused epilogue, as a PyTorch operator with autograd."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._core import Error, run
from ._frameworks import framework_of
from ._matmul import GATED, output_columns

__all__ = ["linear"]

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def _new_outputs(
    x: Tensor, weight: Tensor, activation: str | None, saves_z: bool
) -> tuple[Tensor, Tensor | None]:
    rows, columns = x.shape[0], weight.shape[0]
    y = x.new_empty((rows, output_columns(columns, activation)))
    return y, x.new_empty((rows, columns)) if saves_z else None


def _forward(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    activation: str | None,
    precision: str | None,
    batch_invariant: bool,
    saves_z: bool,
) -> tuple[Tensor, Tensor | None]:
    """The result, and for the backward pass the values z from before the activation."""
    y, z = _new_outputs(x, weight, activation, saves_z)
    framework = framework_of(x, "input")
    run(
        "matmul", framework.export, framework.stream(x), y, x, weight.t(), None, None, None, bias,
        activation, None, None, precision, batch_invariant, z,
    )  # fmt: skip
    return y, z


def _as_tensors(y: Tensor, z: Tensor | None) -> tuple[Tensor, Tensor]:
    return y, y.new_empty((0,)) if z is None else z


@torch.library.custom_op(
    "weft::linear",
    mutates_args=(),
    schema="(Tensor x, Tensor weight, Tensor? bias, str? activation, str? precision, bool batch_invariant, "
    "bool saves_z) -> (Tensor, Tensor)",
)
def _operator(*inputs: Any) -> tuple[Tensor, Tensor]:
    with torch.no_grad():
        return _as_tensors(*_forward(*inputs))


def _fake_outputs(*inputs: Any) -> tuple[Tensor, Tensor]:
    x, weight, _, activation, _, _, saves_z = inputs
    return _as_tensors(*_new_outputs(x, weight, activation, saves_z))


def _is_watched(tensors: tuple[Tensor, ...]) -> bool:
    """Whether a compiler, a tracer, a transform or a kind of tensor must see the call as an operator."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or torch.overrides.has_torch_function(tensors):
        return True
    if torch._C._len_torch_dispatch_stack() or torch._C._are_functorch_transforms_active():
        return True
    for t in tensors:
        if type(t) not in _PLAIN_TYPES or t.is_meta or t.is_neg() or not torch._C._has_storage(t):
            return True
    return False


def _linear(x: Tensor, weight: Tensor, bias: Tensor | None, *options: Any) -> Tensor:
    """The operator costs the host several times what a product does, so eager code goes round it."""
    tensors = (x, weight) if bias is None else (x, weight, bias)
    y: Tensor
    if _is_watched(tensors):
        y, _ = _operator(x, weight, bias, *options)
    else:
        y, _ = (_Eager.apply if _needs_gradient(tensors) else _forward)(x, weight, bias, *options)
    return y


def _needs_gradient(tensors: tuple[Tensor, ...]) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


def _activate(activation: str, z: Tensor) -> Tensor:
    if activation.startswith("gelu"):
        return torch.nn.functional.gelu(z, approximate="tanh" if activation == "gelu_tanh" else "none")
    return torch.relu(z) if activation == "relu" else torch.nn.functional.silu(z)


def _through_activation(activation: str, z: Tensor, dy: Tensor) -> Tensor:
    """The gradient of z, from that of activation(z)."""
    aten = torch.ops.aten
    dz: Tensor
    if activation in GATED:
        gates, ups = z.chunk(2, dim=1)
        inner = GATED[activation]
        dz = torch.cat([_through_activation(inner, gates, dy * ups), dy * _activate(inner, gates)], dim=1)
    elif activation == "relu":
        dz = aten.threshold_backward(dy, z, 0)
    elif activation != "silu":
        dz = aten.gelu_backward(dy, z, approximate="tanh" if activation == "gelu_tanh" else "none")
    elif torch.is_grad_enabled():  # silu_backward has no derivative of its own.
        sigmoid = torch.sigmoid(z)
        dz = dy * sigmoid * (1 + z * (1 - sigmoid))
    else:
        dz = aten.silu_backward(dy, z)
    return dz


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor | None]) -> None:
    x, weight, bias, ctx.activation, ctx.precision, _, ctx.saves_z = inputs
    ctx.bias_type = None if bias is None else bias.dtype
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(x, weight, output[1])


def _backward(ctx: Any, dy: Tensor | None, dz: Tensor | None) -> tuple[Tensor | None, ...]:
    """For second derivatives, z has a gradient of its own and the products are differentiable."""
    x, weight, z = ctx.saved_tensors
    if ctx.activation is None:
        dz = dy
    elif not ctx.saves_z:
        raise Error("weft::linear kept no values for the backward pass")
    elif dy is not None:
        through = _through_activation(ctx.activation, z, dy)
        dz = through if dz is None else dz + through
    if dz is None:
        return (None,) * 7
    needs_x, needs_weight, *others = ctx.needs_input_grad
    dx = _linear(dz, weight.t(), None, None, ctx.precision, False, False) if needs_x else None
    dweight = _linear(dz.t(), x.t(), None, None, ctx.precision, False, False) if needs_weight else None
    dbias = dz.sum(0, dtype=ctx.bias_type) if ctx.bias_type and others[0] else None
    return dx, dweight, dbias, None, None, None, None


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> tuple[Tensor, Tensor | None]:
        output = _forward(*inputs)
        _save(ctx, inputs, output)
        return output

    backward = staticmethod(_backward)


_operator.register_fake(_fake_outputs)
_operator.register_autograd(_backward, setup_context=_save)


def _autocast(tensor: Tensor, device: str) -> Tensor:
    is_cast = tensor.dtype in (torch.float32, torch.float16, torch.bfloat16)
    return tensor.to(torch.get_autocast_dtype(device)) if is_cast else tensor


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: str | None = None,
    precision: str | None = None,
    batch_invariant: bool = False,
) -> Tensor:
    """activation(input @ weight.T + bias) in one call, as torch.nn.functional.linear takes them.

    A gated activation, such as "swiglu", has its gates in the first half of weight's rows.
    """
    given = (input, weight) if bias is None else (input, weight, bias)
    if input.dim() < 1 or weight.dim() != 2 or (bias is not None and bias.shape != weight.shape[:1]):
        shapes = ", ".join(str(tuple(tensor.shape)) for tensor in given)
        raise Error(f"the shapes are {shapes}, but must be input (..., k), weight (n, k) and bias (n,)")
    if input.element_size() == 1:
        raise Error(f"the result would be {input.dtype} too, which can't hold the sums; use weft.matmul")
    may_have_tangent = not torch.compiler.is_compiling() and forward_ad._current_level >= 0
    if may_have_tangent and any(forward_ad.unpack_dual(t).tangent is not None for t in given):
        raise Error("weft.torch.linear has no forward-mode derivative")
    needs_gradient = _needs_gradient(given)
    if needs_gradient and input.is_complex():
        raise Error("weft.torch.linear has no gradient for complex tensors")

    activation = None if activation == "none" else activation
    device = input.device.type
    if torch.is_autocast_enabled(device):
        input, weight = _autocast(input, device), _autocast(weight, device)
        bias = bias if bias is None else _autocast(bias, device)
    options = activation, precision, batch_invariant, needs_gradient and activation is not None
    if input.dim() == 2:
        return _linear(input, weight, bias, *options)
    y = _linear(input.reshape(input.shape[:-1].numel(), input.shape[-1]), weight, bias, *options)
    return y.reshape(*input.shape[:-1], y.shape[1])
