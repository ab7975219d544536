include: _math.yaml
task: hendrycks_math_boxed
dataset_path: justus27/math-hendrycks-genesys-format
test_split: train
metadata:
  version: 4
