# promtool test rules alerts_test.yml. Each case lists all the alerts that fire.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a healthy installation with a short stall and an old loss
    interval: 1m
    input_series:
      - {series: 'up{job="tidemark"}', values: 1x600}
      - {series: 'tidemark_service_up{prefix="t", server="source"}', values: 1x600}
      - {series: 'tidemark_module_state{prefix="t", module="import", state="stalled"}', values: 0 1 1 0x597}
      - {series: 'tidemark_import_behind_seconds{prefix="t", partition="1", type="job"}', values: 1x600}
      - {series: 'tidemark_import_gap_records{prefix="t", partition="1", type="job", state="lost"}', values: 7x600}
      - {series: 'tidemark_import_gap_records{prefix="t", partition="1", type="job", state="open"}', values: 0+1x600}
      - {series: 'tidemark_rejected_records{prefix="t"}', values: 0x600}
      - {series: 'tidemark_status_timestamp_seconds{prefix="t"}', values: 0+60x600}
      - {series: 'tidemark_source_newest_record_age_seconds{prefix="t"}', values: 0+60x600}
      - {series: 'tidemark_problems{prefix="t", kind="source-unavailable"}', values: 0 1 1 0x597}
      - {series: 'tidemark_archive_backlog_instances{prefix="t"}', values: 40x600}
      - {series: 'tidemark_archive_backlog_age_seconds{prefix="t"}', values: 604800x600}
      - {series: 'tidemark_layer_synced_timestamp_seconds{prefix="t", layer="wells"}', values: 0+60x600}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[10h])', eval_time: 10h, exp_samples: []}

  - name: no scrape target exists
    interval: 1m
    input_series: []
    alert_rule_test:
      - alertname: TidemarkDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: tidemark}
            exp_annotations: {summary: "A Tidemark node cannot be scraped, or none is known."}

  - name: a stall that two nodes report fires once, and suppresses the lag alert of its partition
    interval: 1m
    input_series:
      - {series: 'up{job="tidemark"}', values: 1x30}
      - {series: 'tidemark_module_state{instance="a", prefix="t", module="import", state="stalled"}', values: 1x30}
      - {series: 'tidemark_module_state{instance="b", prefix="t", module="import", state="stalled"}', values: 1x30}
      - {series: 'tidemark_problems{instance="a", prefix="t", kind="stalled"}', values: 1x30}
      - {series: 'tidemark_partition_state{prefix="t", partition="1", state="stalled"}', values: 1x30}
      - {series: 'tidemark_partition_state{prefix="t", partition="2", state="stalled"}', values: 0x30}
      - {series: 'tidemark_import_behind_seconds{prefix="t", partition="1", type="job"}', values: 600x30}
      - {series: 'tidemark_import_behind_seconds{prefix="t", partition="2", type="job"}', values: 600x30}
    promql_expr_test:
      - expr: count by (alertname, partition) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="TidemarkStalled"}', value: 1}
          - {labels: '{alertname="TidemarkImportBehind", partition="2"}', value: 1}

  - name: all other alerts fire
    interval: 5m
    input_series:
      - {series: 'up{job="tidemark"}', values: 1x360}
      - {series: 'tidemark_service_up{prefix="t", server="source"}', values: 0x360}
      - {series: 'tidemark_module_state{prefix="t", module="import", state="stopped"}', values: 1x360}
      - {series: 'tidemark_module_state{prefix="t", module="archive", state="paused"}', values: 1x360}
      - {series: 'tidemark_import_gap_records{prefix="t", partition="1", type="job", state="lost"}', values: 0x300 3x60}
      - {series: 'tidemark_rejected_records{prefix="t"}', values: 2x360}
      - {series: 'tidemark_problems{prefix="t", kind="exporter-settings"}', values: 1x360}
      - {series: 'tidemark_problems{prefix="t", kind="verify-differences"}', values: 1x360}
      - {series: 'tidemark_status_timestamp_seconds{prefix="t"}', values: 0x360}
      - {series: 'tidemark_source_newest_record_age_seconds{prefix="t"}', values: 0+300x360}
      - {series: 'tidemark_archive_backlog_instances{prefix="t"}', values: 40x360}
      - {series: 'tidemark_archive_backlog_age_seconds{prefix="t"}', values: 3600+300x360}
      - {series: 'tidemark_layer_synced_timestamp_seconds{prefix="t", layer="wells"}', values: 0x360}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 29h
        exp_samples:
          - {labels: '{alertname="TidemarkServerUnreachable"}', value: 1}
          - {labels: '{alertname="TidemarkImportStopped"}', value: 1}
          - {labels: '{alertname="TidemarkLeftPaused"}', value: 1}
          - {labels: '{alertname="TidemarkRecordsLost"}', value: 1}
          - {labels: '{alertname="TidemarkRecordsRejected"}', value: 1}
          - {labels: '{alertname="TidemarkNeedsAttention"}', value: 1}
          - {labels: '{alertname="TidemarkArchiveBehind"}', value: 1}
          - {labels: '{alertname="TidemarkLayerStale"}', value: 1}
          - {labels: '{alertname="TidemarkDataIncomplete"}', value: 1}
          - {labels: '{alertname="TidemarkStatusStale"}', value: 1}
          - {labels: '{alertname="TidemarkSourceInactive"}', value: 1}
