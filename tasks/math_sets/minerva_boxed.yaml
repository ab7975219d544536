include: _set.yaml
task: minerva_boxed
dataset_path: math-ai/minervamath
sample_file: math_sets/sample_minerva.jsonl
metadata:
  version: 2
  rounded_golds: true
