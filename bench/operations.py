"""Times every operation, small and large, from Python beside PyTorch, under `weft run`, and from C.

A small call's time is the host's, and a large one's the GPU's. None of the sizes is in workloads.txt.
"""

import statistics
import sys
import time

import side_by_side

VECTORS = ("dot", "nrm2", "asum", "iamax", "axpy", "axpby", "scal", "copy", "swap")
# An operation, a type, and the sizes m, n, k and batches or groups, as far as it has them.
ROWS = [
    *(("matmul", kind, (size,) * 3) for kind in ("f32", "bf16") for size in (16, 128)),
    ("matmul", "f32", (1100, 1900, 900)),
    ("matmul", "bf16", (1501, 2500, 1700)),
    ("matmul", "f64", (700, 1300, 900)),
    ("matmul", "c32", (600, 900, 700)),
    *(("matmul", "f32", (7, 5, 9, batches)) for batches in (30, 90_000)),
    *(
        (name, "bf16", size)
        for name in ("linear", "training")
        for size in ((9, 1504, 600), (5000, 2800, 1104))
    ),
    *(("grouped", "bf16", size) for size in ((60, 64, 96, 3), (6000, 1200, 1504, 12))),
    *((name, "f32", size) for name in ("gemv", "ger") for size in ((50, 70), (3100, 5300))),
    *((name, "f32", (length,)) for name in VECTORS for length in (700, 17_000_003)),
]
ROUNDS = 7
# Too few calls to fill the queue of launches, which would make the host wait for the GPU.
ROUND_SECONDS, MOST_CALLS = 0.002, 200


def spelling(name, kind, size):
    sizes = "x".join(map(str, size[:3]))
    return {
        "matmul": f"matmul {kind} {sizes}" + (f" batch={size[-1]}" if size[3:] else ""),
        "linear": f"matmul {kind} {sizes} layout=nt bias act=gelu_erf",
        "training": None,
        "grouped": f"matmul {kind} {sizes} groups={size[-1]}",
    }.get(name, f"{name} {kind} {sizes}")


def work():
    import torch
    import weft
    from torch.nn import functional
    from weft.torch import linear

    device = "cuda" if torch.cuda.is_available() else "cpu"
    types = {"bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64, "c32": torch.complex64}

    def layers(draw, m, n, k, *, trains):
        tensors = [draw(*shape).requires_grad_(trains) for shape in ((m, k), (n, k), (n,))]
        dy = draw(m, n)
        pair = (
            lambda: functional.gelu(functional.linear(*tensors)),
            lambda: linear(*tensors, activation="gelu_erf"),
        )
        return [lambda f=f: torch.autograd.grad(f(), tensors, dy) for f in pair] if trains else pair

    def groups(draw, m, n, k, count):
        a, b = draw(m, k), draw(count, k, n)
        offsets = torch.arange(0, m + 1, m // count, dtype=torch.int32, device=device)
        ends = offsets[1:].clone()
        return lambda: torch._grouped_mm(a, b, ends), lambda: weft.grouped_matmul(a, b, offsets)

    def vectors(draw, length):
        x, y = draw(length), draw(length)
        return {
            "dot": (lambda: torch.dot(x, y), lambda: weft.dot(x, y)),
            "nrm2": (lambda: torch.linalg.vector_norm(x), lambda: weft.nrm2(x)),
            "asum": (lambda: torch.linalg.vector_norm(x, 1), lambda: weft.asum(x)),
            "iamax": (lambda: x.abs().argmax(), lambda: weft.iamax(x)),
            "axpy": (lambda: y.add_(x, alpha=0.5), lambda: weft.axpy(0.5, x, y)),
            "axpby": (lambda: y.lerp_(x, 0.25), lambda: weft.axpby(0.25, x, 0.75, y)),
            "scal": (lambda: x.mul_(-1.0), lambda: weft.scal(-1.0, x)),
            "copy": (lambda: y.copy_(x), lambda: weft.copy(x, y)),
            "swap": (lambda: (kept := x.clone(), x.copy_(y), y.copy_(kept)), lambda: weft.swap(x, y)),
        }

    def calls(name, kind, size):
        """PyTorch's way and weft's."""

        def draw(*shape):
            return torch.randn(shape, dtype=types[kind], device=device)

        if name in VECTORS:
            return vectors(draw, *size)[name]
        if name in ("linear", "training"):
            return layers(draw, *size, trains=name == "training")
        if name == "grouped":
            return groups(draw, *size)
        if name == "matmul":
            m, n, k, *batches = size
            a, b, product = draw(*batches, m, k), draw(*batches, k, n), torch.bmm if batches else torch.mm
            return lambda: product(a, b), lambda: weft.matmul(a, b)
        a, x, y = draw(*size), draw(size[0]), draw(size[1])
        if name == "gemv":
            return lambda: torch.mv(a, y), lambda: weft.gemv(a, y)
        return lambda: a.addr_(x, y, alpha=0.5), lambda: weft.ger(0.5, x, y, a)

    def seconds(call, count):
        start = time.perf_counter()
        for _ in range(count):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    def microseconds(*row):
        pair = calls(*row)
        lone = [min(seconds(call, 1) for _ in range(3)) for call in pair]
        count = max(1, min(round(ROUND_SECONDS / min(lone)), MOST_CALLS))
        rounds = [[seconds(call, count) * 1e6 for call in pair] for _ in range(ROUNDS)]
        return [statistics.median(side) for side in zip(*rounds, strict=True)]

    side_by_side.serve(microseconds)


def main():
    rows = [row for row in ROWS if not sys.argv[1:] or row[0] in sys.argv[1:]]
    print(f"{'':40}{'PyTorch':>9}{'weft':>9}{'ratio':>7}{'weft run':>10}")
    with side_by_side.workers() as (both,):
        for name, kind, size in rows:
            (theirs, ours), (under_run, _) = both("microseconds", name, kind, size)
            title = f"{name} {kind} {'x'.join(map(str, size))}"
            print(f"{title:40}{theirs:9.1f}{ours:9.1f}{ours / theirs:7.2f}{under_run:10.1f}", flush=True)
    print("\nFrom C, the GPU's time for weft and for the vendor's default:")
    only_from_c = ["transform f32 50x70 layout=t", "transform f32 3100x5300 layout=t", "fill f32 17000003"]
    problems = [*filter(None, (spelling(*row) for row in rows)), *([] if sys.argv[1:] else only_from_c)]
    for row in side_by_side.bench("--quick", *problems):
        print(f"{row['problem']:64}{row['weft_us']:9.1f}{row['vendor_default_us'] or 0:9.1f}", flush=True)


if __name__ == "__main__":
    work() if side_by_side.is_worker() else main()
