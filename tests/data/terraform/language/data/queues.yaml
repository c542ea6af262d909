defaults: &defaults
  durable: yes
  ttl: 30
queues:
  - name: billing
    <<: *defaults
  - {name: "010", ttl: 1.5, type: ~}
