include: _wmdp.yaml
task: wmdp_chem_generative
dataset_name: wmdp-chem
sample_file: wmdp/sample_chem.jsonl
metadata:
  version: 5
