- id: git-env
  name: git env scan
  description: Refuses a commit that would introduce a secret. Builds git env with cargo.
  entry: git-env scan --staged --quiet
  language: rust
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]

- id: git-env-system
  name: git env scan
  description: The same, with a git env that is installed already.
  entry: git-env scan --staged --quiet
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit]

- id: git-env-message
  name: git env scan of the message
  description: Refuses a commit whose message has a secret. Builds git env with cargo.
  entry: git-env scan --commit-msg --quiet
  language: rust
  stages: [commit-msg]

- id: git-env-message-system
  name: git env scan of the message
  description: The same, with a git env that is installed already.
  entry: git-env scan --commit-msg --quiet
  language: system
  stages: [commit-msg]
