"""How much of MATH-500 the report typesets, and how fast it searches real responses."""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from custom_metrics.cli.report.typeset import FORMULA, typeset
from custom_metrics.data.files import read_rows

QUERIES = ["triangle", "θ ≤ π", "zebra crossing"]  # a word, symbols, and two words that no response has
HAS_ANSWERED = """before => {
  const now = document.querySelector("#count").innerText;
  return now !== before && !now.startsWith("Searching");
}"""


def rows_of(path):
    return [row for _, row in read_rows(path)]


def typesetting(shared):
    [file] = (shared / "hub/HuggingFaceH4/MATH-500").rglob("*.jsonl")
    rows = rows_of(file)
    print(f"MATH-500: {sum(bool(typeset(row['answer'])) for row in rows)} of {len(rows)} gold answers are typeset.")
    for column in ("problem", "solution"):
        formulas = [formula for row in rows for formula in re.findall(FORMULA, row[column])]
        print(f"Its {column}s: {sum(bool(typeset(each)) for each in formulas):,} of {len(formulas):,} formulas.")


def write_runs(shared, folder):
    """Three runs of 10,000 responses, picked at random from the whole responses among the cases."""
    cases = [case for case in rows_of(shared / "cases/math.jsonl") if case["id"].startswith("recorded")]
    cases += rows_of(shared / "cases/math-wider.jsonl") + rows_of(shared / "cases/math-unboxed.jsonl")
    dice, chars = random.Random(0), 0
    for step in (1, 2, 3):
        with (folder / f"step-{step}.jsonl").open("w") as file:
            for number, case in enumerate(dice.choices(cases, k=10_000)):
                chars += len(case["response"])
                file.write(json.dumps({"problem": f"Find {number}.", "gold": 1, "response": case["response"]}) + "\n")
    print(f"30,000 responses, from {len(cases):,} real ones, of {chars // 30_000:,} characters on average.")


def first_search(browser, report, query):
    page = browser.new_page()
    page.goto(f"{report.as_uri()}#view=list")
    page.wait_for_selector("#problems li")
    unfiltered = page.inner_text("#count")
    start = time.perf_counter()
    page.fill("[name=q]", query)
    page.wait_for_function(HAS_ANSWERED, arg=unfiltered, timeout=120_000)
    took = time.perf_counter() - start
    print(f"A first search for {query!r}: {took:.1f} s ({page.inner_text('#count')}).")
    page.close()


def searching(shared, folder):
    write_runs(shared, folder)
    report = folder / "report.html"
    call = [Path(sys.executable).with_name("final-answer"), "report", *sorted(folder.glob("step-*")), "-o", report]
    start = time.perf_counter()
    subprocess.run(call, capture_output=True, check=True)
    print(f"Their report: {time.perf_counter() - start:.0f} s, a page of {report.stat().st_size / 1e6:.0f} MB.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for query in QUERIES:
            first_search(browser, report, query)


if __name__ == "__main__":
    typesetting(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        searching(Path(sys.argv[1]), Path(scratch))
