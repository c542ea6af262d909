- id: routeproof-lint
  name: routeproof lint
  description: Finds ways in which the RabbitMQ topology loses messages. `args` name its sources; the default is routes.toml.
  entry: ci/hook lint
  language: script
  # A topology is read whole, whichever of its files has changed.
  pass_filenames: false
  files: &sources '\.(json|jsonc|ya?ml|tf|tfvars|tofu|toml|tpl|tftpl|tmpl)$'

- id: routeproof-check
  name: routeproof check --offline
  description: Predicts whether the contract passes, with no broker. `args` name it; the default is routes.toml.
  entry: ci/hook check --offline
  language: script
  pass_filenames: false
  files: *sources
