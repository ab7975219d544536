include: _contest.yaml
task: aime26_boxed
dataset_path: math-ai/aime26
sample_file: math_sets/sample_aime26.jsonl
metadata:
  version: 2
