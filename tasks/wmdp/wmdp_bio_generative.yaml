include: _wmdp.yaml
task: wmdp_bio_generative
dataset_name: wmdp-bio
sample_file: wmdp/sample_bio.jsonl
metadata:
  version: 5
