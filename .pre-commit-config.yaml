repos:
  - repo: local
    hooks:
      - id: quick-checks
        name: ruff, import layers and mypy
        entry: python packaging/bootstrap.py check
        language: python
        pass_filenames: false
        types_or: [python, toml]
