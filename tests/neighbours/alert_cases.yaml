# For `promtool test rules`. Samples are a minute apart.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: healthy, and as near to each threshold as a healthy installation comes
    interval: 1m
    input_series:
      - {series: 'allotment_webhook_ready{pod="a"}', values: 1x120}
      - {series: 'allotment_webhook_ready{pod="starting"}', values: 0x120}
      - series: apiserver_admission_webhook_rejection_count{name="pods.allotment.dev",error_type="no_error"}
        values: 0+5x120
      - series: apiserver_admission_webhook_rejection_count{name="other.example.com",error_type="calling_webhook_error"}
        values: 0+5x120
      - {series: 'allotment_admission_seconds_count{verdict="allowed"}', values: 0+900x120}
      - {series: 'allotment_admission_seconds_count{verdict="refused"}', values: 0+100x120}
      - {series: 'allotment_admission_seconds_count{verdict="unsure"}', values: 7x120}
      - {series: 'allotment_admission_seconds_bucket{le="0.25"}', values: 0+995x120}
      - {series: 'allotment_admission_seconds_bucket{le="1.0"}', values: 0+1000x120}
      - {series: 'allotment_admission_seconds_bucket{le="+Inf"}', values: 0+1000x120}
      - {series: 'allotment_watcher_leading{pod="a"}', values: 1x120}
      - {series: 'allotment_watcher_leading{pod="standby"}', values: 0x120}
      - {series: allotment_enforcing, values: 1x120}
      - {series: allotment_certificate_expiry_timestamp_seconds, values: 1296000x120} # 15 days
      - {series: allotment_reconcile_lag_seconds, values: 290x120}
      - {series: 'allotment_task_seconds_count{task="publish",outcome="done"}', values: 0+9x120}
      - {series: 'allotment_task_seconds_count{task="publish",outcome="requeued"}', values: 0+9x120}
      - {series: 'allotment_task_seconds_count{task="publish",outcome="failed"}', values: 3x120}
      - {series: 'allotment_tenant_ready{tenant="oil"}', values: 1x120}
      - {series: 'allotment_tenant_usage{tenant="oil",item="0",resource="pods"}', values: 9x120}
      - {series: 'allotment_tenant_limit{tenant="oil",item="0",resource="pods"}', values: 10x120}
      - {series: 'allotment_tenant_usage{tenant="oil",item="0",resource="services"}', values: 1x120}
      - {series: 'allotment_tenant_limit{tenant="oil",item="0",resource="services"}', values: 0x120}
    promql_expr_test:
      # No alert has been even pending.
      - {expr: 'count_over_time(ALERTS[2h])', eval_time: 2h, exp_samples: []}

  - name: the last webhook replica is unready, then gone, then back
    interval: 1m
    input_series:
      - {series: 'allotment_webhook_ready{pod="a"}', values: 1 0 0 0 stale _ 1}
    alert_rule_test:
      - {alertname: AllotmentWebhookDown, eval_time: 2m}
      - alertname: AllotmentWebhookDown
        eval_time: 3m
        exp_alerts: &webhook-down
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No webhook replica is ready, so tenants cannot create pods."}
      - {alertname: AllotmentWebhookDown, eval_time: 5m, exp_alerts: *webhook-down}
      - {alertname: AllotmentWebhookDown, eval_time: 6m}

  - name: the API server cannot call the webhook
    interval: 1m
    input_series:
      - series: apiserver_admission_webhook_rejection_count{name="pods.allotment.dev",error_type="calling_webhook_error"}
        values: 0+1x5 5x5
    alert_rule_test:
      - {alertname: AllotmentWebhookUnreachable, eval_time: 3m}
      - alertname: AllotmentWebhookUnreachable
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The API server's calls to the webhook fail. Run `allotment doctor`."}
      - {alertname: AllotmentWebhookUnreachable, eval_time: 8m}

  - name: the webhook is unsure, and then has errors
    interval: 1m
    input_series:
      - {series: 'allotment_admission_seconds_count{verdict="unsure"}', values: 0+1x6 6x14}
      - {series: 'allotment_admission_seconds_count{verdict="error"}', values: 0x6 1+1x5 6x8}
    alert_rule_test:
      - {alertname: AllotmentCannotDecide, eval_time: 5m}
      - alertname: AllotmentCannotDecide
        eval_time: 6m
        exp_alerts: &cannot-decide
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The webhook is refusing requests that it cannot check. Run `allotment doctor`.
      - {alertname: AllotmentCannotDecide, eval_time: 12m, exp_alerts: *cannot-decide}
      - {alertname: AllotmentCannotDecide, eval_time: 15m}

  - name: two reviews in a hundred are slow
    interval: 1m
    input_series:
      - {series: 'allotment_admission_seconds_bucket{le="0.25"}', values: 0+98x15}
      - {series: 'allotment_admission_seconds_bucket{le="1.0"}', values: 0+100x15}
      - {series: 'allotment_admission_seconds_bucket{le="+Inf"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: AllotmentAdmissionSlow, eval_time: 10m}
      - alertname: AllotmentAdmissionSlow
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: One review in a hundred takes over 250 ms.}

  - name: the leader is gone, and the standby takes over late
    interval: 1m
    input_series:
      - {series: 'allotment_watcher_leading{pod="a"}', values: 1 stale}
      - {series: 'allotment_watcher_leading{pod="b"}', values: 0 0 0 0 1}
    alert_rule_test:
      - {alertname: AllotmentHasNoLeader, eval_time: 2m}
      - alertname: AllotmentHasNoLeader
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No watcher leads, so quota is not freed and new namespaces are not set up.
      - {alertname: AllotmentHasNoLeader, eval_time: 4m}

  - name: break glass is forgotten
    interval: 1m
    input_series:
      - {series: allotment_enforcing, values: 0x15 1}
    alert_rule_test:
      - {alertname: AllotmentEnforcementOff, eval_time: 14m}
      - alertname: AllotmentEnforcementOff
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Enforcement is still switched off. Run `allotment enforcement on`."}
      - {alertname: AllotmentEnforcementOff, eval_time: 16m}

  - name: one replica's certificate has 13 days left
    interval: 1m
    input_series:
      - {series: 'allotment_certificate_expiry_timestamp_seconds{pod="old"}', values: 1123200x15}
      - {series: 'allotment_certificate_expiry_timestamp_seconds{pod="new"}', values: 31536000x15}
    alert_rule_test:
      - {alertname: AllotmentCertificateExpiring, eval_time: 14m}
      - alertname: AllotmentCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, pod: old}
            exp_annotations:
              summary: The webhook's certificate has not been renewed, and has under 14 days left.

  - name: a change is never reconciled
    interval: 1m
    input_series:
      - {series: allotment_reconcile_lag_seconds, values: 0+60x11 0}
    alert_rule_test:
      - {alertname: AllotmentReconcileBehind, eval_time: 10m}
      - alertname: AllotmentReconcileBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A change has waited for over five minutes. `kubectl get tenants` shows whose.
      - {alertname: AllotmentReconcileBehind, eval_time: 12m}

  - name: one task keeps failing on two workers, and another fails once
    interval: 1m
    input_series:
      - {series: 'allotment_task_seconds_count{task="publish",outcome="failed",pod="a"}', values: 0+1x12}
      - {series: 'allotment_task_seconds_count{task="publish",outcome="failed",pod="b"}', values: 0+1x12}
      - {series: 'allotment_task_seconds_count{task="mirror",outcome="failed",pod="a"}', values: 0 1x12}
    alert_rule_test:
      - {alertname: AllotmentTasksFailing, eval_time: 10m}
      - alertname: AllotmentTasksFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, task: publish}
            exp_annotations: {summary: The task publish keeps failing. The worker's log says why.}

  - name: one of two tenants is not ready
    interval: 1m
    input_series:
      - {series: 'allotment_tenant_ready{tenant="oil"}', values: 0x15 1}
      - {series: 'allotment_tenant_ready{tenant="gas"}', values: 1x16}
    alert_rule_test:
      - {alertname: AllotmentTenantNotReady, eval_time: 14m}
      - alertname: AllotmentTenantNotReady
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, tenant: oil}
            exp_annotations:
              summary: The spec of tenant oil is not in force. `kubectl describe tenant` says why.
      - {alertname: AllotmentTenantNotReady, eval_time: 16m}

  - name: a tenant stays near a limit until the limit is raised
    interval: 1m
    input_series:
      - {series: 'allotment_tenant_usage{tenant="oil",item="0",resource="pods"}', values: 19x61}
      - {series: 'allotment_tenant_limit{tenant="oil",item="0",resource="pods"}', values: 20x60 40}
    alert_rule_test:
      - {alertname: AllotmentTenantNearLimit, eval_time: 59m}
      - alertname: AllotmentTenantNearLimit
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: info, tenant: oil, item: "0", resource: pods}
            exp_annotations: {summary: Tenant oil uses over 90% of its pods.}
      - {alertname: AllotmentTenantNearLimit, eval_time: 61m}
