include: _math.yaml
task: hendrycks_math_boxed_500
tag: [final_answer, final_answer_math]
dataset_path: HuggingFaceH4/MATH-500
test_split: test
metadata:
  version: 4
