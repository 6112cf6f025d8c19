# A consumer turns records into tasks at once, so slow sending shows in Postgres and not as lag.
# The queries leave out paused lanes: more replicas don't mend a destination that is down.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recado-api
spec:
  scaleTargetRef: {name: recado-api}
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
    - type: cpu
      metricType: AverageValue
      metadata: {value: 600m}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recado-notifier
spec:
  scaleTargetRef: {name: recado-notifier}
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-notifier
        topic: events
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-notifier-high
        topic: events-high
        lagThreshold: "500"
    - type: postgresql
      metadata:
        connectionFromEnv: RECADO_DATABASE_URL
        targetQueryValue: "2000"
        query: >-
          SELECT count(*) FROM (
          SELECT FROM tasks WHERE lane = 'mail' AND due_at <= now()
          AND lane NOT IN (SELECT name FROM lanes) LIMIT 20000) AS due
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recado-workflow
spec:
  scaleTargetRef: {name: recado-workflow}
  minReplicaCount: 2
  maxReplicaCount: 6
  triggers:
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow
        topic: events
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow-high
        topic: events-high
        lagThreshold: "500"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow-runs
        topic: workflows
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow-jobs
        topic: high
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow-jobs
        topic: default
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-workflow-jobs
        topic: low
        lagThreshold: "5000"
    - type: postgresql
      metadata:
        connectionFromEnv: RECADO_DATABASE_URL
        targetQueryValue: "200"
        query: >-
          SELECT count(*) FROM (
          SELECT FROM tasks WHERE lane = 'jobs' AND due_at <= now()
          AND lane NOT IN (SELECT name FROM lanes) LIMIT 2000) AS due
    - type: postgresql
      metadata:
        connectionFromEnv: RECADO_DATABASE_URL
        targetQueryValue: "1000"
        query: >-
          SELECT count(*) FROM (
          SELECT FROM tasks WHERE lane LIKE 'http:%' AND due_at <= now()
          AND lane NOT IN (SELECT name FROM lanes) LIMIT 10000) AS due
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recado-whatsapp
spec:
  scaleTargetRef: {name: recado-whatsapp}
  minReplicaCount: 2
  maxReplicaCount: 4
  triggers:
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-whatsapp
        topic: whatsapp
        lagThreshold: "5000"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: recado-scheduler
spec:
  scaleTargetRef: {name: recado-scheduler}
  minReplicaCount: 2
  maxReplicaCount: 3
  triggers:
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-scheduler
        topic: events
        lagThreshold: "5000"
    - type: kafka
      authenticationRef: {name: recado-kafka}
      metadata:
        bootstrapServersFromEnv: RECADO_KAFKA_BROKERS
        version: 2.8.0
        consumerGroup: recado-scheduler-high
        topic: events-high
        lagThreshold: "500"
