"""Generation on `hf`: the documented command against plain lm-eval and transformers' `generate_batch`.

python -m benchmarks.generation ../shared
"""

import argparse
import collections
import contextlib
import inspect
import json
import math
import os
import random
import tempfile
import time
import timeit
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import lm_eval.evaluator
import torch
import transformers
from lm_eval.api.instance import Instance
from lm_eval.api.model import CacheHook
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager
from tabulate import tabulate

from benchmarks.checkpoints import scripted_checkpoint
from custom_metrics.harness.backends.batching import BatchRow
from custom_metrics.harness.backends.hf import HuggingFace
from custom_metrics.harness.backends.sampling import BLOCK, Sampler, _noise
from custom_metrics.harness.identity import identity_of
from custom_metrics.pack import TASKS

TASK = "hendrycks_math_boxed_500"


def scripted(folder):
    """Each prompt ends on a number, from which the model counts down. One in 30 loops instead."""
    table = {"": ["Loop;"], "Loop;": ["Loop;"]} | {f"n{n};": [f"n{n - 1};"] for n in range(1, 501)}
    model = scripted_checkpoint(folder / "model", table, layers=2, window=4096)
    (folder / "model/chat_template.jinja").write_text("{% for m in messages %}{{m.content}}{% endfor %}")
    dice = random.Random(0)
    with (folder / "problems.jsonl").open("w") as file:
        for n in range(150):
            start = "Loop;" if n % 30 == 0 else f"n{min(499, round(dice.lognormvariate(4.6, 0.7)))};"
            file.write(json.dumps({"problem": f"{n}{'.' * dice.randint(20, 120)}{start}", "answer": 1}) + "\n")
    return model, {"dataset_name": str(folder / "problems.jsonl"), "prompt_template": "{{problem}}"}


Result = collections.namedtuple("Result", "seconds passes texts")


class TooSlow(Exception):
    pass


class Contest:
    """All ways run on one loaded model, greedily, on the same prompts."""

    def __init__(self, lm, token_limit):
        self.lm, self.token_limit = lm, token_limit
        self.passes, self.deadline = 0, float("inf")
        lm.model.register_forward_pre_hook(self._count)

    def _count(self, *_):
        self.passes += 1
        if time.perf_counter() > self.deadline:
            raise TooSlow

    def timed(self, way, *arguments):
        self.passes, start = 0, time.perf_counter()
        texts = way(*arguments)
        return Result(time.perf_counter() - start, self.passes, texts)

    def best_of(self, way, sizes, patience):
        """The best size and its result. A size is given up once it is slower than the best so far."""
        best = None
        for size in sizes:
            self.deadline = time.perf_counter() + patience
            with contextlib.suppress(TooSlow, torch.OutOfMemoryError):
                best = size, self.timed(way, size)
                patience = best[1].seconds
        self.deadline = float("inf")
        return best

    def ours(self, options, cache=None):
        """With loading the data, scoring and saving responses, which the others are spared."""
        manager = TaskManager(include_path=TASKS, include_defaults=False, metadata=options)
        how = {"use_cache": cache, "apply_chat_template": True, "gen_kwargs": {"max_gen_toks": self.token_limit}}
        rows = lm_eval.simple_evaluate(self.lm, tasks=[TASK], task_manager=manager, **how)["samples"][TASK]
        self.prompts = [row["arguments"][0][0] for row in rows]
        self.lengths = [int(row["response_tokens"]) for row in rows]
        return [row["resps"][0][0] for row in rows]

    def plain(self, size):
        self.lm.batch_size_per_gpu, self.lm.cache_hook = size, CacheHook(None)
        settings = {"until": [], "max_gen_toks": self.token_limit, "repetition_penalty": 1.0}
        requests = [Instance("generate_until", {}, (prompt, settings), 0) for prompt in self.prompts]
        return self.lm.generate_until(requests, disable_tqdm=True)

    def generate_batch(self, size):
        ends = self.lm.model.generation_config.eos_token_id
        outputs = self.lm.model.generate_batch(
            [self.lm.tok_encode(prompt) for prompt in self.prompts],
            transformers.GenerationConfig(max_new_tokens=self.token_limit, do_sample=False, eos_token_id=ends),
            transformers.ContinuousBatchingConfig(max_requests_per_batch=size, max_memory_percent=0.3),
            progress_bar=False,
        )
        if time.perf_counter() > self.deadline:  # its thread has swallowed the error
            raise TooSlow
        return [self.lm.tok_decode(output.generated_tokens) for output in outputs.values()]


def compare(name, model, options, token_limit, flags):
    contest = Contest(HFLM(model, device=flags.device, dtype=flags.dtype), token_limit)
    contest.lm.model(torch.tensor([[1]], device=flags.device))  # a warm-up
    ours = contest.timed(contest.ours, options)
    default = contest.timed(contest.plain, 1)
    results = {"the documented command": ours, "lm-eval's default": default}
    for title, way in [("lm-eval's best fixed batch", contest.plain), ("generate_batch", contest.generate_batch)]:
        best = contest.best_of(way, flags.sizes, patience=default.seconds)
        if best:
            size, result = best
            results[f"{title} ({size})"] = result
        else:
            print(f"\n{title}: slower than lm-eval's default at each of {flags.sizes}")

    tokens, loops = sum(contest.lengths), contest.lengths.count(token_limit)
    print(f"\n{name}: {len(contest.lengths)} problems, {tokens:,} tokens, {loops} at the limit of {token_limit:,}\n")
    rows = []
    for way, (seconds, passes, texts) in results.items():
        same = sum(text == other for text, other in zip(texts, default.texts, strict=True))
        rows.append([way, round(seconds, 1), round(tokens / seconds), passes, round(seconds / ours.seconds, 1), same])
    if any(row[-1] < len(default.texts) for row in rows):
        print("The texts differ, so the tokens a second hold only for the documented command.\n")
    header = ["", "seconds", "useful tokens/s", "forward passes", "times ours", "texts as at batch 1"]
    print(tabulate(rows, header, tablefmt="github"), flush=True)


def raising_the_limit(model, options, token_limit, flags):
    """A run at a quarter of the limit and then at the full one, as a user does who finds responses cut off."""

    def both(way, *arguments):
        for limit in (token_limit // 4, token_limit):
            contest.token_limit = limit
            texts = way(*arguments)
        return texts

    contest = Contest(HFLM(model, device=flags.device, dtype=flags.dtype), token_limit)
    generated, pick = [], Sampler.next_tokens

    def counted(sampler, rows, *more):
        generated.append(len(rows))
        return pick(sampler, rows, *more)

    with patch.object(Sampler, "next_tokens", counted), tempfile.TemporaryDirectory() as folder:
        ours = contest.timed(both, contest.ours, options, f"{folder}/cache")
    size, plain = contest.best_of(lambda size: both(contest.plain, size), flags.sizes, patience=float("inf"))
    same = sum(text == other for text, other in zip(ours.texts, plain.texts, strict=True))
    print(
        f"\nLimits of {token_limit // 4} and then {token_limit}: {sum(generated) / sum(contest.lengths):.2f} times the "
        f"tokens of one run, in {ours.seconds:.0f} s. lm-eval's best fixed batch ({size}) takes "
        f"{plain.seconds / ours.seconds:.1f} times as long, and {same} of {len(plain.texts)} texts are the same."
    )


def host_time(model, rows=512, vocabulary=151_936):
    """What each step costs the host, whatever the device: the sampler's noise, and the test for a response's end."""
    lm = HFLM(model, device="cpu")
    tokens = lm.tok_encode("Problem: so $x = 3$, and the sum is <b>13</b>. " * 3 + inspect.getsource(Contest))
    batch = [BatchRow(SimpleNamespace(seed=n), None, tokens[: 20 + n]) for n in range(rows)]
    has_finished = HuggingFace(lm)._end_test({"until": ["\nProblem:"], "max_gen_toks": 10**6})
    size = BLOCK * math.ceil(math.log(vocabulary, BLOCK))
    noise = min(timeit.repeat(lambda: torch.tensor(_noise(batch, size), dtype=torch.float32), number=1, repeat=50))
    ends = min(timeit.repeat(lambda: [has_finished(row.written) for row in batch], number=1, repeat=50))
    print(f"\nA step at {rows} rows: {noise * 1e3:.1f} ms for the noise, and {ends * 1e3:.1f} ms for the end test.")


def hashing(folder, gigabytes=4):
    piece = random.randbytes(10**8)
    for number in range(gigabytes):
        with (folder / f"model-{number}.safetensors").open("wb") as file:
            file.writelines([piece] * 10)
    seconds = timeit.timeit(lambda: identity_of({"pretrained": folder}), number=1)
    print(f"\nKnowing a model by {gigabytes} GB of weights that were just read or written: {seconds:.1f} s.")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", choices=["scripted", "real"])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--problems", type=int, default=32)
    parser.add_argument("--token-limit", type=int, default=320)
    parser.add_argument("--sizes", type=int, nargs="+", default=[32, 8], help="the batch sizes to try")
    flags = parser.parse_args()
    os.environ["FINAL_ANSWER_CACHE"] = str(folder)
    lm_eval.evaluator.add_env_info = lambda results: None  # a fixed cost of describing the machine
    HFLM.get_model_info = lambda lm: {}  # which asks the hub
    if flags.only != "real":
        compare("A scripted checkpoint", *scripted(folder), 2000, flags)
        host_time(flags.model)
        hashing(folder)
    if flags.only != "scripted":
        options = {"dataset_name": str(flags.shared / "hub/HuggingFaceH4/MATH-500"), "num_examples": flags.problems}
        compare(flags.model, flags.model, options, flags.token_limit, flags)
        raising_the_limit(flags.model, options, flags.token_limit, flags)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
