"""Times a CuPy program's f32 products with and without `weft run`, beside what `weft bench` promises."""

import statistics
import time

import side_by_side

# Batches, m, n and k.
PRODUCTS = [
    (1, 4096, 4096, 4096),
    (1, 8192, 768, 3072),
    (1000000, 3, 3, 3),
    (200000, 8, 8, 8),
    (100000, 12, 12, 12),
]
CALLS = 5


def work():
    import cupy
    import numpy

    def operands(batches, m, n, k):
        random, leading = numpy.random.default_rng(0), (batches,) if batches > 1 else ()
        return [cupy.asarray(random.standard_normal((*leading, *shape), "f4")) for shape in ((m, k), (k, n))]

    prepared = {sizes: operands(*sizes) for sizes in PRODUCTS}
    for a, b in prepared.values():
        a @ b

    def multiply(*sizes):
        a, b = prepared[sizes]
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        time.sleep(0.1)  # The clock stays low after a hot kernel.
        a @ b
        start.record()
        for _ in range(CALLS):
            a @ b
        end.record()
        end.synchronize()
        return cupy.cuda.get_elapsed_time(start, end) * 1e3 / CALLS

    side_by_side.serve(multiply)


def main():
    problems = [f"matmul f32 {m}x{n}x{k} batch={batches}" for batches, m, n, k in PRODUCTS]
    with side_by_side.workers() as (both,):
        times = [[both("multiply", *sizes) for _ in range(3)] for sizes in PRODUCTS]
    measured = [[statistics.median(side) for side in zip(*pairs, strict=True)] for pairs in times]
    for problem, (plain, on_weft) in zip(problems, measured, strict=True):
        print(f"{problem}: {plain:.0f} us, on weft {on_weft:.0f} us, {plain / on_weft:.2f}x", flush=True)
    # CuPy gives cuBLAS no workspace, and so weft no scratch.
    for limit in ("0", "256M"):
        for row in side_by_side.bench("--quick", "--scratch-limit", limit, *problems):
            gain = row["vendor_default_us"] / row["weft_us"]
            print(f"{row['problem']}: weft bench with a scratch limit of {limit} has {gain:.2f}x", flush=True)


if __name__ == "__main__":
    work() if side_by_side.is_worker() else main()
