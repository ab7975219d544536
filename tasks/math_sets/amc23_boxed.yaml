include: _contest.yaml
task: amc23_boxed
dataset_path: math-ai/amc23
sample_file: math_sets/sample_amc23.jsonl
metadata:
  version: 2
