resources:
  - orders.yaml
  - billing.yaml
