# A Prometheus rule file. For the Prometheus Operator, make it the spec of a PrometheusRule.
groups:
  - name: understudy
    rules:
      # A series begins with its first eviction, which `increase` alone would miss.
      - alert: UnderstudyBelowFloor
        expr: |
          sum by (namespace, workload, cause) (
            (understudy_evictions_below_floor_total
              unless last_over_time(understudy_evictions_below_floor_total[10m] offset 10m))
            or increase(understudy_evictions_below_floor_total[10m])
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: An eviction took {{ $labels.workload }} in {{ $labels.namespace }} below its floor ({{ $labels.cause }}).
          description: Read why with `kubectl -n {{ $labels.namespace }} get events --field-selector source=understudy`.

      # One such eviction can be an outage, so this does not wait. The API server counts the calls that got no answer.
      - alert: UnderstudyFailingOpen
        expr: |
          sum(increase(understudy_webhook_errors_total{route="eviction"}[10m])) > 0
            or sum(
              (apiserver_admission_webhook_fail_open_count{name="eviction.understudy.internal"}
                unless last_over_time(apiserver_admission_webhook_fail_open_count[10m] offset 10m))
              or increase(apiserver_admission_webhook_fail_open_count{name="eviction.understudy.internal"}[10m])
            ) > 0
        labels: { severity: warning }
        annotations:
          summary: Evictions have gone through with no check of their floor.
          description: Pause the upgrade, and run `understudy check`. The service's log names the pods that it saw.

      # Every replica reports the same value. Some drainers pause for minutes between their tries.
      - alert: UnderstudyDrainBlocked
        expr: max by (namespace, workload) (max_over_time(understudy_blocked_pods[5m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Evictions of {{ $labels.workload }} in {{ $labels.namespace }} have been refused for about 30 minutes.
          description: See what they wait for with `understudy status -n {{ $labels.namespace }}`.

      # For a budget that no EvictionAutoScaler serves. Only the API server learns what a budget says.
      - alert: UnderstudyEvictionsRefused
        expr: |
          sum(increase(apiserver_request_total{subresource="eviction",dry_run="",code="429"}[5m])) > 0
            unless sum(increase(apiserver_request_total{subresource="eviction",dry_run="",code="201"}[5m])) > 0
            unless max(max_over_time(understudy_blocked_pods[5m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Every eviction in the cluster has been refused for about 30 minutes.
          description: See which budget blocks the drain with `understudy status`.

      - alert: UnderstudySurgeStuck
        expr: sum by (mode) (increase(understudy_stuck_surge_syncs_total[5m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A surge has run for more than 15 minutes past its cooldown.
          description: Find it with `kubectl get eas -A`, then run `understudy explain` on it.

      - alert: UnderstudyWebhookFailing
        expr: |
          sum by (route) (rate(understudy_webhook_errors_total[5m]))
            / sum by (route) (rate(understudy_webhook_duration_seconds_count[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.route }} webhook fails more than a tenth of its requests.
          description: They are allowed unchanged. The service's log has the cause.

      # A webhook that is not reached counts nothing itself, so this reads the API server's metrics.
      - alert: UnderstudyWebhookUnreachable
        expr: sum by (name) (rate(apiserver_admission_webhook_fail_open_count{name=~".+\\.understudy\\.internal"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The API server cannot call {{ $labels.name }}.
          description: Check the service's pods and certificate, and any firewall in front of its admission port.

      - alert: UnderstudyHookFailing
        expr: |
          sum by (route) (rate(understudy_hook_errors_total[5m]))
            / sum by (route) (rate(understudy_hook_duration_seconds_count[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The hook {{ $labels.route }} fails more than a tenth of its requests.
          description: Metacontroller applies nothing for them. The service's log has the cause.

      - alert: UnderstudyCertificateExpiring
        expr: min(understudy_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: The service's certificate expires within 14 days.
          description: Read the log of understudy-operator, or check cert-manager.

      # Every replica reports the same value.
      - alert: UnderstudyDegraded
        expr: max by (namespace, workload, reason) (understudy_degraded) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Understudy cannot protect {{ $labels.workload }} in {{ $labels.namespace }} ({{ $labels.reason }}).
          description: The EvictionAutoScaler's message has the remedy. Read it with `kubectl get eas -A -o wide`.

      - alert: UnderstudyMetacontrollerSilent
        expr: |
          (sum(rate(understudy_hook_duration_seconds_count{route="/eviction/heartbeat/sync"}[5m])) or vector(0)) == 0
            and on () understudy_hook_errors_total{route="/eviction/heartbeat/sync"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Metacontroller does not call Understudy, so no pod is added.
          description: Check that Metacontroller runs, and read its log.

      # The optional features. One that is not in use raises nothing.
      - alert: UnderstudyVolumeCannotGrow
        expr: |
          sum by (reason) (increase(
            understudy_volume_findings_total{reason=~"AtMaxSize|NotExpandable|ResizeFailed|UsageUnavailable|StaleSample"}[5m]
          )) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A claim would not grow when it is full ({{ $labels.reason }}).
          description: The Degraded condition in `kubectl describe poddiskinspectors -A` names it, and the remedy.

      - alert: UnderstudyPodsNotSized
        expr: sum by (resource, outcome) (increase(understudy_resources_sizings_total{outcome=~"DoesNotFit|OverQuota"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: New pods do not get their recommended {{ $labels.resource }} ({{ $labels.outcome }}).
          description: The VPA's updater may evict them again and again. The service's log names the autoscaler.

      # The wait between tries grows to 5 minutes.
      - alert: UnderstudyCrashLoopEvictionRefused
        expr: sum(increase(understudy_crashloop_refusals_total[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: A budget or a policy keeps refusing the eviction of a crash-looping pod.
          description: The status in `kubectl describe crashlooppolicies` names the pod, and the remedy.
