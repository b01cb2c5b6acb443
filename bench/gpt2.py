"""Times GPT-2's training and generation with and without `weft run`, and compares the loss curves.

The model is the transformers library's 124M one, with seeded random weights. Nothing in it knows of weft.
"""

import argparse
import copy
import itertools
import statistics
import time

import side_by_side

# Generation waits for the host, and there two processes of one program differ by a percent or two.
PAIRS, ROUNDS, TOKENS = 4, 4, 10


def work(device="cuda", batch=8, length=1024, **config):
    import torch
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    with torch.device(device):
        untrained = GPT2LMHeadModel(GPT2Config(**config))
    types = {"f32": torch.float32, "bf16": torch.bfloat16}

    def train(type_name, steps):
        torch.manual_seed(1)
        model = copy.deepcopy(untrained).to(types[type_name]).train()
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
        losses, times = [], []
        for _ in range(steps):
            # Low tokens are the commonest, which gives the model something to learn.
            tokens = (torch.rand(batch, length, device=device) ** 8 * model.config.vocab_size).long()
            start = time.perf_counter()
            loss = model(tokens, labels=tokens).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.item())
            times.append(time.perf_counter() - start)
        return {"ms": statistics.median(times) * 1e3, "losses": losses}

    generators = {name: copy.deepcopy(untrained).to(dtype).eval() for name, dtype in types.items()}

    @side_by_side.on_one_processor()
    def generate(type_name, count):
        """The milliseconds from each new token to the next."""
        prompt, stamps = torch.arange(8, device=device)[None], []

        def stamp(_, scores):
            stamps.append(time.perf_counter() * 1e3)
            return scores

        generators[type_name].generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            min_new_tokens=count + 1,
            max_new_tokens=count + 1,
            logits_processor=[stamp],
            pad_token_id=0,
        ).tolist()
        return [later - earlier for earlier, later in itertools.pairwise(stamps)]

    for name in types:
        generate.__wrapped__(name, 2)
    side_by_side.serve(train, generate)


def report(what, plain, on_weft):
    print(f"{what}: {plain:.2f} ms, on weft {on_weft:.2f} ms, {plain / on_weft:.2f}x", flush=True)


def compare_training(both, name, steps):
    plain, on_weft = both("train", name, steps)
    apart = max(abs(x - y) for x, y in zip(plain["losses"], on_weft["losses"], strict=True))
    report(f"{name} step", plain["ms"], on_weft["ms"])
    first, last = plain["losses"][0], plain["losses"][-1]
    print(f"  the loss goes from {first:.4f} to {last:.4f}, and the curves stay within {apart:.1e}")


def compare_generation(pairs, name):
    times = [([], []) for _ in pairs]
    for _, (both, sides) in itertools.product(range(ROUNDS), zip(pairs, times, strict=True)):
        for side, found in zip(sides, both("generate", name, TOKENS), strict=True):
            side.extend(found)
    plain, on_weft = ([statistics.median(sides[i]) for sides in times] for i in (0, 1))
    report(f"{name} token", statistics.median(plain), statistics.median(on_weft))
    ranges = [f"{min(side):.2f} to {max(side):.2f} ms" for side in (plain, on_weft)]
    print(f"  the plain processes take {ranges[0]}, and those on weft {ranges[1]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=50, help="0 leaves training out")
    options = parser.parse_args()
    with side_by_side.workers(pairs=PAIRS) as pairs:
        for name in ("f32", "bf16"):
            compare_generation(pairs, name)
        for name in ("f32", "bf16") if options.steps else ():
            compare_training(pairs[0], name, options.steps)


if __name__ == "__main__":
    work() if side_by_side.is_worker() else main()
