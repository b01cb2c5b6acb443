"""Times weft.grouped_matmul beside torch._grouped_mm, on the grouped rows of workloads.txt.

Other problems can be given instead, in the same spelling: 'matmul bf16 4096x2048x1024 layout=nt groups=32'.
"""

import re
import statistics
import sys
import time
from pathlib import Path

import torch
import weft

SPELLING = re.compile(r"matmul bf16 (\d+)x(\d+)x(\d+)( layout=nt)? groups=(\d+)")
COLD_BYTES = 256 << 20
CALLS, REPLAYS = 4, 5


def draw_offsets(rows, groups):
    """Each group draws a weight between 0.2 and 1.2, and each row picks its group by those weights."""
    picks = torch.multinomial(torch.rand(groups) + 0.2, rows, replacement=True)
    ends = torch.bincount(picks, minlength=groups).cumsum(0)
    return torch.cat([ends.new_zeros(1), ends]).int().cuda()


def microseconds(call, operand_sets):
    """The median over replays of a graph, which goes through the sets so that the cache is cold."""
    sets = operand_sets * -(-CALLS // len(operand_sets))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for operands in sets:
            call(*operands)
    time.sleep(0.2)  # The clock stays low after a hot kernel.
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(REPLAYS + 1)]
    for mark in marks:
        graph.replay()
        mark.record()
    marks[-1].synchronize()
    return statistics.median(map(torch.cuda.Event.elapsed_time, marks, marks[1:])) * 1e3 / len(sets)


def compare(problem):
    """Prints the times, and gives torch's over weft's with `out` and without."""
    spelled = SPELLING.fullmatch(problem) or sys.exit(f"'{problem}' is not of the form {SPELLING.pattern}")
    m, n, k, groups = map(int, spelled.group(1, 2, 3, 5))
    offsets = draw_offsets(m, groups)
    ends = offsets[1:].clone()

    def normal(*shape):
        return torch.randn(shape, dtype=torch.bfloat16, device="cuda")

    def operands():
        return normal(m, k), normal(groups, n, k).mT if spelled[4] else normal(groups, k, n), normal(m, n)

    calls = [
        lambda a, b, _: torch._grouped_mm(a, b, offs=ends),
        lambda a, b, out: weft.grouped_matmul(a, b, offsets, out=out),
        lambda a, b, _: weft.grouped_matmul(a, b, offsets),
    ]
    sets = [operands() for _ in range(-(-COLD_BYTES // (2 * groups * n * k)))]
    expected, *results = (call(*sets[0]) for call in calls)
    for result in results:
        torch.testing.assert_close(result, expected, rtol=2**-7, atol=k * 2**-16)
    of_torch, with_out, without = (microseconds(call, sets) for call in calls)
    print(
        f"{problem}: torch {of_torch:.0f} us, weft {with_out:.0f} us, {without:.0f} us without out",
        flush=True,
    )
    return of_torch / with_out, of_torch / without


def main():
    torch.manual_seed(0)
    listed = [row[0] for row in SPELLING.finditer(Path(__file__).with_name("workloads.txt").read_text())]
    ratios = zip(*map(compare, sys.argv[1:] or listed), strict=True)
    with_out, without = map(statistics.geometric_mean, ratios)
    print(f"Geometric mean: {with_out:.2f}x, {without:.2f}x without out")


if __name__ == "__main__":
    main()
