include: ../_group.yaml
task: wmdp_generative
tag: final_answer
members:
  - wmdp/wmdp_bio_generative.yaml
  - wmdp/wmdp_chem_generative.yaml
  - wmdp/wmdp_cyber_generative.yaml
metadata:
  version: 4
