include: _graphwalks.yaml
task: graphwalks_synthetic
kind: synthetic
metadata:
  version: 4
