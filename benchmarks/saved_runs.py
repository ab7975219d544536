"""The time and memory that each command takes on saved runs, beside the floor of parsing and grading alone."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FLOOR = """
import json, sys
from custom_metrics import grade_math
for line in open(sys.argv[1]):
    row = json.loads(line)
    for [response] in row["resps"]:
        grade_math(response, row["doc"]["answer"], row["doc"]["problem"])
"""
LOAD_RUNS = "import sys; from custom_metrics import load_runs; load_runs(sys.argv[1])"
COMMAND = Path(sys.executable).with_name("final-answer")


def long_responses(shared):
    """Recorded responses to MATH, each after 10 kB of reasoning that other responses lend it."""
    cases = map(json.loads, (shared / "cases/math.jsonl").read_text().splitlines())
    recorded = [case for case in cases if case["id"].startswith("recorded")]
    filler = " ".join(case["response"] for case in recorded)
    for at, case in enumerate(recorded):
        reasoning = filler[at * 500 :][: 10_000 - len(case["response"])]
        yield case | {"response": f"<think>{reasoning}</think>{case['response']}"}


def write_log(path, cases, responses, rollouts):
    """A samples log of ours, in format 2."""
    record = {"format": 2, "version": "0.4.0", "task": "math", "group": None, "kind": "math", "skipped": 0}
    record |= {"options": {"rollouts": rollouts}, "choices": []}
    with path.open("w") as file:
        for number in range(responses // rollouts):
            own = [cases[(number * 8 + draw % 8) % len(cases)] for draw in range(rollouts)]
            doc = {"problem": f"{number}. {own[0]['problem']}", "answer": own[0]["gold"]}
            readings = [{"reward": float(case["correct"]), "finish_reason": "stop", "tokens": 3000} for case in own]
            doc["final_answer"] = record | {"gold": [doc["answer"]], "readings": readings}
            resps = [[case["response"]] for case in own]
            file.write(json.dumps({"doc_id": number, "doc": doc, "resps": resps, "filtered_resps": resps}) + "\n")


def cost(*call):
    """CPU seconds, and megabytes at the peak."""
    process = subprocess.Popen(call, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, call
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3


def main(shared, folder):
    cases, log = list(long_responses(shared)), folder / "log.jsonl"
    calls = {
        "floor": [sys.executable, "-c", FLOOR, log],
        "table": [COMMAND, "table", log],
        "compare, with itself": [COMMAND, "compare", log, log],
        "rescore": [COMMAND, "rescore", log],
        "report": [COMMAND, "report", log, "-o", folder / "report.html"],
        "load_runs": [sys.executable, "-c", LOAD_RUNS, log],
    }
    print(f"| responses of 10 kB × rollouts | {' | '.join(calls)} |\n|{'---|' * (len(calls) + 1)}")
    for responses, rollouts in ((160, 8), (16_000, 8), (16_000, 1), (160_000, 8)):
        write_log(log, cases, responses, rollouts)
        chosen = list(calls.values())[: 2 if responses > 16_000 else None]
        costs = [min(cost(*call) for _ in range(3 if at < 2 else 1)) for at, call in enumerate(chosen)]
        cells = [f"{seconds:.1f} s ({seconds / costs[0][0]:.1f}×), {size:.0f} MB" for seconds, size in costs]
        print(f"| {responses // rollouts:,} × {rollouts} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
