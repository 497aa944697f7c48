# Alerts for Tidemark. docs/operations.md describes each alert and its remedy.
# Every node reports the entire installation, so the rules aggregate by prefix. Name the scrape job "tidemark".
groups:
  - name: tidemark
    rules:
      - alert: TidemarkDown
        expr: up{job="tidemark"} == 0 or absent(up{job="tidemark"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A Tidemark node cannot be scraped, or none is known.
      - alert: TidemarkServerUnreachable
        expr: min by (prefix, server) (tidemark_service_up) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A node of {{ $labels.prefix }} cannot read its {{ $labels.server }} server.
      - alert: TidemarkStatusStale
        expr: time() - min by (prefix) (tidemark_status_timestamp_seconds) > 300
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A node of {{ $labels.prefix }} reports a status that is more than five minutes old.
      - alert: TidemarkDataIncomplete
        expr: max by (prefix, kind) (tidemark_problems{kind=~"data-missing|broker-recreated|source-unavailable|verify-differences"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The data of {{ $labels.prefix }} may be incomplete, because of a problem of the kind {{ $labels.kind }}.
      - alert: TidemarkSourceInactive
        # A stopped exporter cannot be distinguished from an idle broker. Lower the threshold if the broker is never idle.
        expr: min by (prefix) (tidemark_source_newest_record_age_seconds) > 24 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The newest record in the source of {{ $labels.prefix }} is more than a day old.
      - alert: TidemarkStalled
        expr: max by (prefix, module) (tidemark_module_state{state="stalled"}) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: The {{ $labels.module }} of {{ $labels.prefix }} is stalled.
      - alert: TidemarkImportStopped
        expr: |
          max by (prefix) (tidemark_module_state{module="import", state="stopped"} or tidemark_problems{kind="import-stopped"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No import of {{ $labels.prefix }} is running.
      - alert: TidemarkImportBehind
        expr: |
          max by (prefix, partition) (tidemark_import_behind_seconds) > 300
          unless max by (prefix, partition) (tidemark_partition_state{state=~"paused|stalled|stopped"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.prefix }} is more than five minutes behind.
      - alert: TidemarkLeftPaused
        expr: |
          max by (prefix) (tidemark_partition_state{state="paused"} or tidemark_module_state{state="paused"}) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A job or a partition of {{ $labels.prefix }} has been paused for an hour.
      - alert: TidemarkRecordsLost
        # The gauge keeps counting lost gaps, so the rule uses its increase over the last day.
        expr: |
          sum by (prefix) (max by (prefix, partition, type) (
            tidemark_import_gap_records{state="lost"} - min_over_time(tidemark_import_gap_records{state="lost"}[1d])
          )) > 0
        labels: {severity: critical}
        annotations:
          summary: The source of {{ $labels.prefix }} has lost {{ $value }} records.
      - alert: TidemarkRecordsRejected
        expr: max by (prefix) (tidemark_rejected_records) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} records of {{ $labels.prefix }} were rejected."
      - alert: TidemarkNeedsAttention
        # The rule lists the kinds that have their own alert, so that it covers every other.
        expr: |
          max by (prefix, kind) (
            tidemark_problems{kind!~"unreachable|data-missing|broker-recreated|source-unavailable|verify-differences|import-stopped|rejected|stalled"}
            or (tidemark_problems{kind="stalled"} unless on (prefix) tidemark_module_state{state="stalled"} == 1)
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The status of {{ $labels.prefix }} lists a problem of the kind {{ $labels.kind }}.
      - alert: TidemarkArchiveBehind
        # The backlog's age includes the wait before archiving, so the rule checks whether the age keeps growing.
        expr: |
          max by (prefix) (
            delta(tidemark_archive_backlog_age_seconds[6h]) > 5 * 3600 and min_over_time(tidemark_archive_backlog_instances[6h]) > 0
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The oldest instance in the archive backlog of {{ $labels.prefix }} has not been archived for six hours.
      - alert: TidemarkLayerStale
        expr: time() - max by (prefix, layer) (tidemark_layer_synced_timestamp_seconds) > 26 * 3600
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: The layer {{ $labels.layer }} of {{ $labels.prefix }} has not been synced for over a day.
