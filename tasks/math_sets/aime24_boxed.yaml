include: _contest.yaml
task: aime24_boxed
dataset_path: Maxwell-Jia/AIME_2024
test_split: train
sample_file: math_sets/sample_aime24.jsonl
metadata:
  version: 2
