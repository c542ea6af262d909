# Staging bills the orders of the EU alone.
namespace: staging
resources:
  - ../../base
patches:
  - target:
      kind: Binding
      name: billing
    patch: |-
      - op: replace
        path: /spec/routingKey
        value: order.eu.created
