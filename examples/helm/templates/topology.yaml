apiVersion: rabbitmq.com/v1beta1
kind: Exchange
metadata:
  name: orders
spec:
  name: orders
  type: topic
  durable: true
  rabbitmqClusterReference:
    name: {{ .Values.cluster }}
{{- range $queue, $key := .Values.consumers }}
---
apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata:
  name: {{ $queue }}
spec:
  name: {{ $queue }}
  durable: true
  arguments:
    x-max-length: {{ $.Values.maxLength }}
    x-overflow: reject-publish
  rabbitmqClusterReference:
    name: {{ $.Values.cluster }}
---
apiVersion: rabbitmq.com/v1beta1
kind: Binding
metadata:
  name: {{ $queue }}
spec:
  source: orders
  routingKey: {{ quote $key }}
  destination: {{ $queue }}
  destinationType: queue
  rabbitmqClusterReference:
    name: {{ $.Values.cluster }}
{{- end }}
