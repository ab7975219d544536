"""One process of a run on `hf`. lm-eval shares out the problems only on GPUs, so this gives it the accelerator."""

import json
import os
import sys
from pathlib import Path

import lm_eval.evaluator
from accelerate import Accelerator
from helpers import MATH, run
from lm_eval.models.huggingface import HFLM

lm_eval.evaluator.add_env_info = lambda results: None
folder, options, settings = sys.argv[1:]
accelerator = Accelerator(cpu=True)
model = HFLM(folder, device="cpu")
model.accelerator, model._rank, model._world_size = accelerator, accelerator.process_index, accelerator.num_processes
assert model.world_size == 2
if results := run(MATH, model, json.loads(options), gen_kwargs=settings):
    rows = sorted(results["samples"][MATH], key=lambda row: row["doc_id"])
    Path("texts.json").write_text(json.dumps([text for row in rows for [text] in row["resps"]]))
accelerator.wait_for_everyone()
os._exit(0)  # the threads of gloo sometimes abort an interpreter that is shutting down
