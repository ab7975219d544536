"""What the pack adds to a run with a model that answers at once, and how its costs grow."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.readers import seconds
from custom_metrics.data.graphs import Graphs
from custom_metrics.pack import TASKS

RESPONSE = "We add the two parts and simplify. " * 30 + r"So the answer is $\boxed{\dfrac{14}{6}}$."
# The same prompt with lm-eval's own machinery and its cheapest scoring.
PLAIN_TASK = r"""
task: plain
dataset_path: json
dataset_kwargs: {data_files: {test: DATA}, cache_dir: CACHE}
test_split: test
description: "Solve the problem. Reason step by step, then put your final answer in \\boxed{}.\n\n"
doc_to_text: "Problem: {{problem}}\n\nSolution:"
doc_to_target: answer
generation_kwargs: {until: ["\nProblem:"]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


def one_run(task, data, traced):
    """Runs in a process of its own. Imports and the task index are not counted."""
    import lm_eval.evaluator
    import torch  # noqa: F401 (lm-eval imports it to set a seed)
    from lm_eval.api.model import LM
    from lm_eval.tasks import TaskManager

    from custom_metrics.harness import FinalAnswerTask  # noqa: F401

    class Instant(LM):
        max_length = 32_768
        tok_encode = staticmethod(str.split)
        loglikelihood = loglikelihood_rolling = None

        def generate_until(self, requests):
            return [RESPONSE] * len(requests)

    manager = TaskManager(
        include_path=[TASKS, Path(data).parent], include_defaults=False, metadata={"dataset_name": data}
    )
    lm_eval.evaluator.add_env_info = lambda results: None  # a fixed cost that would flatter both ratios
    if traced:
        tracemalloc.start()
    start = time.perf_counter()
    lm_eval.simple_evaluate(Instant(), tasks=[task], task_manager=manager)
    print(tracemalloc.get_traced_memory()[1] / 1e6 if traced else time.perf_counter() - start)


def measure(task, data, traced=""):
    call = [sys.executable, "-m", "benchmarks.cost", task, str(data), traced]
    return float(subprocess.run(call, capture_output=True, check=True).stdout.split()[-1])


def problems(path, count):
    rows = ({"problem": f"What is {n}/3? " + "Think. " * 25, "answer": rf"\frac{{{n}}}{{3}}"} for n in range(count))
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def main(folder):
    small, large = (problems(folder / f"{count}.jsonl", count) for count in (5_000, 50_000))
    (folder / "plain.yaml").write_text(PLAIN_TASK.replace("DATA", str(small)).replace("CACHE", str(folder / "cache")))
    (folder / "bare.yaml").write_text('{include: plain.yaml, task: bare, description: "", doc_to_text: problem}')
    task = "hendrycks_math_boxed"
    # In turns, so that a slow minute of the machine falls on all alike.
    jobs = [("plain", small), ("bare", small), (task, small), (task, large)]
    turns = [[measure(*job) for job in jobs] for _ in range(5)]
    plain, bare, ours, ours_large = map(statistics.median, zip(*turns, strict=True))
    print(f"5,000 problems: {ours:.2f} s, against {plain:.2f} s for a plain lm-eval task ({ours / plain - 1:+.0%}).")
    print(f"Without any prompt template that task takes {bare:.2f} s ({ours / bare - 1:+.0%}).")
    memory = measure(task, large, "traced") / measure(task, small, "traced")
    print(f"Ten times the rows: {ours_large / ours:.1f} times the time, {memory:.1f} times the memory.")

    one, four = (min(seconds(Graphs(0, chars, 4, "bfs").row, n) for n in range(3)) for chars in (10**6, 4 * 10**6))
    print(f"A graph of a million characters: {one:.2f} s; four million take {four / one:.1f} times that.")

    def command(*arguments):
        subprocess.run([Path(sys.executable).with_name("final-answer"), *arguments], capture_output=True, check=True)

    print(f"final-answer --help: {min(seconds(command, '--help') for _ in range(3)):.2f} s.")


if __name__ == "__main__":
    if sys.argv[1:]:
        one_run(*sys.argv[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
