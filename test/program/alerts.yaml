# For `promtool test rules`.
rule_files: [../../manifests/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - { series: 'understudy_stuck_surge_syncs_total{mode="StandIn"}', values: 3x30 }
      - { series: 'understudy_webhook_errors_total{route="eviction"}', values: 2x30 }
      - { series: 'understudy_webhook_errors_total{route="resources"}', values: 0+1x30 }
      - { series: 'understudy_webhook_duration_seconds_count{route="resources"}', values: 0+100x30 }
      - { series: 'understudy_volume_findings_total{reason="CoolingDown"}', values: 0+1x30 }
      - { series: 'understudy_resources_sizings_total{resource="cpu",outcome="Applied"}', values: 0+1x30 }
      - { series: understudy_crashloop_refusals_total, values: 0 1x29 }
      - { series: 'apiserver_admission_webhook_fail_open_count{name="other.example.com"}', values: 0+1x30 }
      - { series: understudy_certificate_expiry_timestamp_seconds, values: 9000000x30 }
      - { series: 'understudy_hook_errors_total{route="/eviction/heartbeat/sync"}', values: 0x30 }
      - { series: 'understudy_hook_duration_seconds_count{route="/eviction/heartbeat/sync"}', values: 0+20x30 }
      - { series: 'understudy_degraded{namespace="shop",workload="Deployment/web"}', values: 1x12 stale }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 25m, exp_samples: [] }
  - name: each fault raises its alert
    interval: 1m
    input_series:
      - { series: 'understudy_stuck_surge_syncs_total{mode="StandIn"}', values: 0+2x30 }
      - { series: 'understudy_webhook_errors_total{route="eviction"}', values: 0+20x30 }
      - { series: 'understudy_webhook_duration_seconds_count{route="eviction"}', values: 0+100x30 }
      - { series: 'understudy_hook_errors_total{route="/eviction/sync"}', values: 0+20x30 }
      - { series: 'understudy_hook_duration_seconds_count{route="/eviction/sync"}', values: 0+100x30 }
      - { series: 'apiserver_admission_webhook_fail_open_count{name="eviction.understudy.internal"}', values: 0+1x30 }
      - { series: understudy_certificate_expiry_timestamp_seconds, values: 86400x30 }
      - { series: 'understudy_hook_errors_total{route="/eviction/heartbeat/sync"}', values: 0x30 }
      - { series: 'understudy_degraded{namespace="shop",workload="Deployment/web"}', values: 1x30 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="UnderstudyFailingOpen"}', value: 1 }
          - { labels: '{alertname="UnderstudySurgeStuck"}', value: 1 }
          - { labels: '{alertname="UnderstudyWebhookFailing"}', value: 1 }
          - { labels: '{alertname="UnderstudyWebhookUnreachable"}', value: 1 }
          - { labels: '{alertname="UnderstudyHookFailing"}', value: 1 }
          - { labels: '{alertname="UnderstudyCertificateExpiring"}', value: 1 }
          - { labels: '{alertname="UnderstudyDegraded"}', value: 1 }
          - { labels: '{alertname="UnderstudyMetacontrollerSilent"}', value: 1 }
  - name: each eviction below a floor raises an alert for ten minutes, the first one too
    interval: 1m
    input_series:
      # The first at 20m, a failed scrape at 35m, and the second at 60m.
      - series: 'understudy_evictions_below_floor_total{namespace="shop",workload="Deployment/web",cause="expired",pod="a"}'
        values: _x20 1x14 stale 1x23 2x20
    alert_rule_test:
      - eval_time: 20m
        alertname: UnderstudyBelowFloor
        exp_alerts: &below
          - exp_labels: { severity: warning, namespace: shop, workload: Deployment/web, cause: expired }
            exp_annotations:
              summary: An eviction took Deployment/web in shop below its floor (expired).
              description: Read why with `kubectl -n shop get events --field-selector source=understudy`.
      - { eval_time: 31m, alertname: UnderstudyBelowFloor, exp_alerts: [] }
      - { eval_time: 45m, alertname: UnderstudyBelowFloor, exp_alerts: [] }
      - { eval_time: 60m, alertname: UnderstudyBelowFloor, exp_alerts: *below }
      - { eval_time: 71m, alertname: UnderstudyBelowFloor, exp_alerts: [] }
  - name: one eviction that fails open is enough, whether the service or the API server counts it
    interval: 1m
    input_series:
      - { series: 'understudy_webhook_errors_total{route="eviction"}', values: 0x9 1x40 }
      - {
          series: 'apiserver_admission_webhook_fail_open_count{name="eviction.understudy.internal"}',
          values: _x30 1x20,
        }
    promql_expr_test:
      - { expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 25m, exp_samples: [] }
      - {
          expr: *firing,
          eval_time: 10m,
          exp_samples: &open [{ labels: '{alertname="UnderstudyFailingOpen"}', value: 1 }],
        }
      - { expr: *firing, eval_time: 30m, exp_samples: *open }
      - { expr: *firing, eval_time: 45m, exp_samples: [] }
  - name: a drain that is blocked for long raises one alert although its drainer pauses, and a hold raises none
    interval: 1m
    input_series:
      - {
          series: 'understudy_blocked_pods{namespace="shop",workload="StatefulSet/db",pod="a"}',
          values: &pausing 1x9 stale _x2 1x30,
        }
      - { series: 'understudy_blocked_pods{namespace="shop",workload="StatefulSet/db",pod="b"}', values: *pausing }
      - { series: 'understudy_blocked_pods{namespace="shop",workload="Deployment/web",pod="a"}', values: 1x10 stale }
      - { series: &refused 'apiserver_request_total{subresource="eviction",code="429"}', values: 0+12x50 }
    promql_expr_test:
      - { expr: *firing, eval_time: 29m, exp_samples: [] }
      - { expr: *firing, eval_time: 31m, exp_samples: [{ labels: '{alertname="UnderstudyDrainBlocked"}', value: 1 }] }
  - name: a budget that no scaler serves raises an alert once the drain has stood still for long
    interval: 1m
    input_series:
      - { series: *refused, values: 0+12x100 }
      - { series: 'apiserver_request_total{subresource="eviction",code="201"}', values: 0+1x40 40x44 41x15 }
      - { series: 'apiserver_request_total{subresource="eviction",code="201",dry_run="All"}', values: 0+1x100 }
    promql_expr_test:
      - { expr: *firing, eval_time: 40m, exp_samples: [] }
      - { expr: *firing, eval_time: 70m, exp_samples: [] }
      - {
          expr: *firing,
          eval_time: 80m,
          exp_samples: [{ labels: '{alertname="UnderstudyEvictionsRefused"}', value: 1 }],
        }
      - { expr: *firing, eval_time: 88m, exp_samples: [] }
  - name: each optional feature raises its alert
    interval: 1m
    input_series:
      - { series: 'understudy_volume_findings_total{reason="AtMaxSize"}', values: 0+1x40 }
      - { series: 'understudy_resources_sizings_total{resource="cpu",outcome="OverQuota"}', values: 0x30 1x10 }
      - { series: understudy_crashloop_refusals_total, values: 0 1x4 2x4 3x4 4x4 5x4 6x4 7x4 8x4 }
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="UnderstudyVolumeCannotGrow"}', value: 1 }
          - { labels: '{alertname="UnderstudyPodsNotSized"}', value: 1 }
          - { labels: '{alertname="UnderstudyCrashLoopEvictionRefused"}', value: 1 }
