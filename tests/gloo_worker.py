"""One process of a distributed run, with a model whose replies depend only on the request."""

import json
import sys
import zlib
from pathlib import Path

import lm_eval.evaluator
import torch
import torch.distributed as dist
from helpers import MATH, Scripted, run

lm_eval.evaluator.add_env_info = lambda results: None
data, rank, size = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


class Sharded(Scripted):
    def generate_until(self, requests):
        self.did = sorted({request.doc_id for request in requests})
        noise = [zlib.crc32(f"{request.args[0]} {request.idx}".encode()) // 7 % 2 for request in requests]
        return [rf"\boxed{{{2 * request.doc_id + n}}}" for request, n in zip(requests, noise, strict=True)]

    def all_gather(self, tensor):
        gathered = [torch.zeros_like(tensor) for _ in range(size)]
        dist.all_gather(gathered, tensor)
        return torch.stack(gathered)

    def gather_object(self, value, dst=0):
        gathered = [None] * size if rank == dst else None
        dist.gather_object(value, gathered, dst)
        return gathered

    def barrier(self):
        dist.barrier()


dist.init_process_group("gloo", init_method=Path(f"store{size}").absolute().as_uri(), rank=rank, world_size=size)
model = Sharded()
model._rank, model._world_size = rank, size
results = run(MATH, model, {"dataset_name": data, "rollouts": 3}, gen_kwargs="temperature=1", num_fewshot=1)
rows = (
    {row["doc_id"]: {k: row[k] for k in [*row["metrics"], "resps"]} for row in results["samples"][MATH]}
    if results
    else {}
)
did = model.did
few = run(MATH, model, {"dataset_name": data}, limit=1)  # which leaves the second process without a row
count = few and few["n-samples"][MATH]["effective"]
Path(f"{rank}of{size}.json").write_text(json.dumps({"did": did, "rows": rows, "few": count}))
dist.destroy_process_group()
