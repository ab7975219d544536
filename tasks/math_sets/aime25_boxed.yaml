include: _contest.yaml
task: aime25_boxed
dataset_path: math-ai/aime25
sample_file: math_sets/sample_aime25.jsonl
metadata:
  version: 2
