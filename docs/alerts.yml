# Prometheus alerts on the metrics of package prom. The first two need
# forage.WithTimings. Set the thresholds to suit your tasks.
groups:
  - name: forage
    rules:
      - alert: ForageTaskHung
        expr: forage_oldest_task_age_seconds > 300
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: A task of pool {{ $labels.pool }} has run for over five minutes.
          description: Pool.Longest names its function.

      # With native histograms, drop "_bucket".
      - alert: ForageWaitsSlow
        expr: histogram_quantile(0.99, rate(forage_task_wait_seconds_bucket[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over 1% of the tasks of pool {{ $labels.pool }} wait more than a second.
          description: If run times have not grown too, the pool is too small for its load.

      - alert: ForageShedding
        expr: rate(forage_refusals_total{reason="shed"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} keeps shedding callers.
          description: Work arrives faster than the pool can finish it.
