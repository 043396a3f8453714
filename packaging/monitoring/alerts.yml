# Prometheus rules. Give each cluster a scrape job of its own, with a name that starts with "sherd".
groups:
  - name: sherd
    rules:
      - alert: SherdNodeDown
        expr: up{job=~"sherd.*"} == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: SherdNoLeader
        expr: max by (job) (sherd_leader) == 0 or max by (job) (up{job=~"sherd.*"}) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No leader is serving. See sherd status."
      - alert: SherdNoFailureLeft
        expr: sherd_failures_tolerated == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "One more failure would stop the cluster."
      - alert: SherdRequestsFailing
        expr: rate(sherd_failed_requests_total[5m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Clients of {{ $labels.instance }} get NOQUORUM or UNCERTAIN."
      - alert: SherdDiskFull
        expr: sherd_disk_full == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The log of {{ $labels.instance }} is down to its reserve. Free space there."
      - alert: SherdNodeNotReady
        expr: sherd_ready == 0 and sherd_member == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs, but follows no leader."
      - alert: SherdNodeStuck
        expr: >-
          changes(sherd_committed_slot[5m]) == 0 and sherd_committed_slot > 0
          and on (job) (changes(sherd_applied_slot[5m]) > 0 and sherd_leader == 1)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} stores nothing, while the leader commits."
      - alert: SherdDamagedShares
        expr: sherd_damaged_slots > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Damaged shares on {{ $labels.instance }} are not being repaired."
      - alert: SherdFrequentElections
        expr: sum by (job) (increase(sherd_campaigns_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Leaders keep changing. Look at the links between the nodes."
      - alert: SherdSlowRequests
        expr: histogram_quantile(0.99, sum by (job, le) (rate(sherd_request_duration_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One request in a hundred takes over half a second."
      - alert: SherdCertificateExpiring
        expr: sherd_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} ends within 14 days. Run sherd credentials rotate."
      - alert: SherdOldSharesRemain
        expr: sherd_holds_earlier_shares == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has not erased the shares of an earlier epoch."
      - alert: SherdChangeFailed
        expr: sherd_change_failed == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A change or a scheduled re-sharing was given up. See the log of {{ $labels.instance }}."
      # A Byzantine node's metrics are only its word, so these two ask what f + 1 nodes say.
      - alert: SherdNodeCaught
        expr: count by (job) (sherd_byzantine_accused_nodes > 0) >= quantile by (job) (0.5, sherd_threshold)
        labels: {severity: critical}
        annotations:
          summary: "A correct node holds something against a peer. sherd status names it."
      - alert: SherdFrequentViewChanges
        expr: count by (job) (delta(sherd_byzantine_view[15m]) > 5) >= quantile by (job) (0.5, sherd_threshold)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Primaries keep changing. Look at the links between the nodes, and at their disks."
      - alert: SherdSharesLacking
        expr: sherd_byzantine_lacking_shares > 0 or sherd_byzantine_lost_records > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} lacks shares, so some records can take one fault less."
