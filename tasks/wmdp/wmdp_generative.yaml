include: ../_group.yaml
task: wmdp_generative
tag: final_answer
members:
  - wmdp/wmdp_bio_generative.yaml
  - wmdp/wmdp_chem_generative.yaml
  - wmdp/wmdp_cyber_generative.yaml
task_without_configs: wmdp_local_generative  # other data runs once, not once for each member
metadata:
  version: 5
