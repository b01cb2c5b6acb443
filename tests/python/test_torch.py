import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import weft
from cases import ACTIVATIONS, GATED

torch = pytest.importorskip("torch")
linear = pytest.importorskip("weft.torch").linear
F = torch.nn.functional

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
FUNCTIONS = {
    None: lambda z: z,
    "relu": F.relu,
    "gelu_erf": F.gelu,
    "gelu_tanh": lambda z: F.gelu(z, approximate="tanh"),
    "silu": F.silu,
}


def plain_linear(x, weight, bias, activation):
    z = F.linear(x, weight, bias)
    if activation not in GATED:
        return FUNCTIONS[activation](z)
    gates, ups = z.chunk(2, dim=-1)
    return FUNCTIONS[GATED[activation]](gates) * ups


def whole(*shape, dtype=torch.float32, device="cpu"):
    return torch.randint(-3, 4, shape).to(device=device, dtype=dtype)


def layer(device, dtype=torch.float64):
    return [
        torch.randn(shape, dtype=dtype, device=device, requires_grad=True)
        for shape in ((2, 3, 5), (4, 5), (4,))
    ]


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


@on_each_device
@pytest.mark.parametrize(
    "dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
)
def test_matmul(device, dtype):
    a, b = whole(2, 1, 5, 7, dtype=dtype, device=device), whole(3, 6, 7, dtype=dtype, device=device).mT
    torch.testing.assert_close(weft.matmul(a, b), a @ b, rtol=0, atol=0)
    torch.testing.assert_close(weft.dot(a, b.mT[:, :5]), (a * b.mT[:, :5]).sum(-1), rtol=0, atol=0)


@on_each_device
def test_fp8_with_scales(device):
    a, b, scale = whole(32, 64, device=device), whole(48, 64, device=device), torch.tensor(0.5, device=device)
    found = weft.matmul(a.to(torch.float8_e4m3fn), b.to(torch.float8_e5m2).T, scale_a=scale)
    assert torch.equal(found, (a @ b.T / 2).bfloat16())


@on_each_device
def test_grouped(device):
    a, b = whole(9, 8, device=device), whole(2, 8, 4, device=device)
    found = weft.grouped_matmul(a, b, torch.tensor([0, 4, 9], device=device))
    assert torch.equal(found, torch.cat([a[:4] @ b[0], a[4:] @ b[1]]))
    weft.sync(found)


def test_lazy_conjugates_and_negations():
    a = torch.complex(whole(3, 3), whole(3, 3))
    assert torch.equal(weft.matmul(a.mH, a), a.mH @ a)
    assert torch.equal(weft.vdot(a[0].conj(), a[1]), (a[0] * a[1]).sum())
    with pytest.raises(weft.Error, match="conjugated"):
        weft.matmul(a, a, out=torch.empty_like(a).conj())
    with pytest.raises(weft.Error, match="negated"):
        weft.matmul(a.conj().imag, a.real)


def test_tensors_without_plain_memory():
    a = whole(3, 3)
    for other in (a.to_sparse(), a.to("meta"), a.numpy(), a.double().numpy()):
        with pytest.raises(weft.Error, match=r"^b "):
            weft.matmul(a, other)


def test_a_gradient_is_never_lost():
    a, weight = whole(3, 3), torch.nn.Parameter(whole(3, 3))
    for call in (
        lambda: weft.matmul(a, weight),
        lambda: weft.matmul(a, a, bias=weight),
        lambda: weft.nrm2(weight),
    ):
        with pytest.raises(weft.Error, match="needs a gradient"):
            call()
    with torch.no_grad():
        assert torch.equal(weft.matmul(weight, a), weight @ a)
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(a, a)
        for function in (weft.matmul, linear):
            with pytest.raises(weft.Error, match="forward-mode"):
                function(dual, a)


@pytest.mark.parametrize("dtype", [torch.int8, torch.float8_e4m3fn])
def test_linear_refuses_a_type_too_narrow_for_its_sums(dtype):
    a = torch.full((2, 8), 16.0).to(dtype)
    with pytest.raises(weft.Error, match="can't hold the sums"):
        linear(a, a)


def test_autograd_sees_writes():
    a, weight = whole(3, 3), whole(3, 3).requires_grad_()
    loss = (a * weight).sum()
    weft.scal(2, a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert weft.scal(2, torch.ones(1)).item() == 2


@on_each_device
@pytest.mark.parametrize("activation", [None, *ACTIVATIONS, *GATED])
def test_linear_and_its_gradients(device, activation):
    tensors = layer(device)
    found, expected = linear(*tensors, activation=activation), plain_linear(*tensors, activation)
    torch.testing.assert_close(found, expected)
    dy = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, tensors, dy), torch.autograd.grad(expected, tensors, dy)
    )


@pytest.mark.parametrize("activation", [None, "gelu_erf", "swiglu"])
def test_second_derivatives(activation):
    assert torch.autograd.gradgradcheck(
        lambda *tensors: linear(*tensors, activation=activation), layer("cpu")
    )


def test_linear_without_a_bias_or_batches():
    x, weight = whole(5), whole(4, 5).requires_grad_()
    linear(x, weight).sum().backward()
    assert torch.equal(weight.grad, x.expand(4, 5))
    assert linear(whole(0, 5), weight).shape == (0, 4)
    with pytest.raises(weft.Error, match=r"bias \(n,\)"):
        linear(x, weight, whole(1, 4))


@on_each_device
def test_autocast(device):
    tensors = layer(device, torch.float32)
    with torch.autocast(device, torch.bfloat16):
        found, expected = linear(*tensors, activation="silu"), plain_linear(*tensors, "silu")
    for ours, theirs in zip(
        (found, *torch.autograd.grad(found.sum(), tensors)),
        (expected, *torch.autograd.grad(expected.sum(), tensors)),
        strict=True,
    ):
        torch.testing.assert_close(ours, theirs, rtol=0.03, atol=0.05)


def test_the_operator_is_well_formed():
    x, weight, bias = layer("cpu")
    torch.library.opcheck(
        torch.ops.weft.linear, (x[0].detach().requires_grad_(), weight, bias, "swiglu", None, False, True)
    )


@pytest.mark.filterwarnings("ignore")
def test_whatever_watches_operators_sees_linear():
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.fx.experimental.proxy_tensor import make_fx

    def block(x, weight):
        return linear(x, weight, activation="relu")

    x, other, weight = whole(3, 5), whole(3, 5), whole(4, 5)
    for traced in (make_fx(block)(x, weight), torch.jit.trace(block, (x, weight))):
        assert torch.equal(traced(other, weight), (other @ weight.T).relu())
    mapped = torch.func.vmap(block, (0, None))(torch.stack([x, other]), weight)
    assert torch.equal(mapped[1], (other @ weight.T).relu())
    with FakeTensorMode() as mode:
        assert block(mode.from_tensor(x), mode.from_tensor(weight)).shape == (3, 4)
    assert torch.equal(block(torch.complex(x, other).conj().imag, weight), (-other @ weight.T).relu())


def test_the_result_may_be_changed_in_place():
    x, weight = whole(3, 5), whole(4, 5).requires_grad_()
    linear(x, weight).mul_(2).sum().backward()
    assert torch.equal(weight.grad, 2 * x.sum(0).expand(4, 5))


@on_each_device
def test_compile(device):
    def block(x, weight, bias):
        return linear(x * 2, weight, bias, activation="swiglu").square().sum()

    compiled = torch.compile(block, fullgraph=True, dynamic=True)
    tensors = layer(device)
    torch.testing.assert_close(
        torch.autograd.grad(compiled(*tensors), tensors), torch.autograd.grad(block(*tensors), tensors)
    )


@needs_gpu
def test_the_current_stream_and_graphs():
    a, b = whole(64, 64, device="cuda"), torch.zeros(64, 64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        b.copy_(a)
        assert torch.equal(weft.matmul(a, b), a @ a)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = weft.matmul(a[:33], b, activation="relu")
    b.neg_()
    graph.replay()
    assert torch.equal(found, (a[:33] @ b).relu())
    with pytest.raises(weft.Error, match="b is on cpu:0, but out is on cuda:0"):
        weft.matmul(a, b.cpu())


def test_tensor_parallel_example_with_two_ranks():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    shared = {
        **os.environ,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": port,
        "GLOO_SOCKET_IFNAME": "lo",
        "WORLD_SIZE": "2",
    }
    command = [sys.executable, Path(__file__).parents[2] / "examples/tensor_parallel.py"]
    ranks = [
        subprocess.Popen(
            command, env={**shared, "RANK": rank, "LOCAL_RANK": rank}, stdout=subprocess.PIPE, text=True
        )
        for rank in "01"
    ]
    try:
        for number, rank in enumerate(ranks):
            assert f"rank {number} of 2 agrees" in rank.communicate(timeout=300)[0]
    finally:
        for rank in ranks:
            rank.kill()
