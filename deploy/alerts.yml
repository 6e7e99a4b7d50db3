# Example alerts for Prometheus. Every web process gives the same figures, so each rule takes the
# maximum over instances. With several installations, add the label that tells them apart to `by`.
groups:
  - name: usher
    rules:
      # Whatever has broken (a worker, the broker, a key), it shows here.
      - alert: UsherTicketsOverdue
        expr: >
          max by (queue) (usher_oldest_overdue_seconds) > 300
          unless max by (queue) (usher_queue_paused) == 1
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "A ticket in {{ $labels.queue }} is {{ $value | humanizeDuration }} overdue"
          action: Run `usher doctor`. If it passes, add workers.

      - alert: UsherMetricsMissing
        expr: absent(usher_open_incidents)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No web process gives metrics, so no other alert can fire
          action: Look at /healthz, and at the scraper's token.

      - alert: UsherNoWorker
        expr: >
          max by (queue) (usher_tickets) > 0
          and max by (queue) (usher_workers) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has tickets, and no live worker"
          action: Start `usher-worker` with a key that has this queue.

      - alert: UsherIncidentOpen
        expr: max(usher_open_incidents) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Open incidents: {{ $value }}"
          action: Open Incidents in the admin.

      - alert: UsherPassesFailing
        expr: >
          max by (queue) (usher_recent_passes{ending="processing_error"})
          / sum by (queue) (max by (queue, ending) (usher_recent_passes)) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of passes in {{ $labels.queue }} fail"
          action: Read a failing ticket's diagnosis. After a publication, roll back.

      - alert: UsherDeliveriesDead
        expr: max(usher_tickets{queue="delivery:DEAD"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Dead deliveries, which hold back later ones: {{ $value }}"
          action: Retry or discard them, under Deliveries in the admin.

      - alert: UsherQueueLeftPaused
        expr: max by (queue) (usher_queue_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} has been paused for an hour"
          action: Resume it, under Queues in the admin.

      - alert: UsherKeyExpiring
        expr: min(usher_key_expires_in_seconds) < 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "A live worker's key expires in {{ $value | humanizeDuration }}"
          action: Give the worker a newer key. `usher doctor` names the old one.
