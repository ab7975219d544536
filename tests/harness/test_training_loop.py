"""The recipe of docs/running.md for a checkpoint in memory."""

import random
import re

import numpy as np
import torch
import transformers
from helpers import MATH, ROOT, sums


def random_states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


def test_the_recipe_follows_its_options_and_leaves_training_as_it_was(tiny_model):
    recipe = {}
    exec(
        re.search(r"## Inside a training loop.*?```python(.*?)```", (ROOT / "docs/running.md").read_text(), re.S)[1],
        recipe,
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_model)
    model.transformer.drop.eval()

    def state():
        return random_states(), [module.training for module in model.modules()], tokenizer.pad_token

    before = state()
    options = sums() | {"num_examples": 2, "rollouts": 2}
    results = recipe["evaluate_checkpoint"](
        model, tokenizer, [MATH], options, gen_kwargs="temperature=1,max_gen_toks=4"
    )
    assert state() == before
    assert results["n-samples"][MATH]["effective"] == 2 and "pass@2,none" in results["results"][MATH]
