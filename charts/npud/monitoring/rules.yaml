# Prometheus alert rules. The scrape must add the label `node`, as the chart's PodMonitor does.
groups:
  - name: npud
    rules:
      - alert: NpudChipFaulty
        expr: npud_chip_state{state="faulty"} == 1
        labels: {severity: warning}
        annotations:
          summary: "Chip {{ $labels.chip }} of {{ $labels.node }} is faulty."
          runbook_url: docs/runbook.md#npudchipfaulty
      - alert: NpudJobOnFaultyChip
        expr: npud_chip_holder_info and on (instance, chip) (npud_chip_state{state="faulty"} == 1)
        labels: {severity: critical}
        annotations:
          summary: "Pod {{ $labels.holder_namespace }}/{{ $labels.holder_pod }} has faulty chip {{ $labels.chip }} of {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudjobonfaultychip
      - alert: NpudChipUnknown
        expr: npud_chip_unknown == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The driver does not tell the state of chip {{ $labels.chip }} of {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudchipunknown
      - alert: NpudChipNetworkUnhealthy
        expr: npud_chip_network_fault_level >= 2
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The network of chip {{ $labels.chip }} of {{ $labels.node }} is unhealthy."
          runbook_url: docs/runbook.md#npudchipnetworkunhealthy
      - alert: NpudChipMisused
        expr: npud_findings > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Chip {{ $labels.chip }} of {{ $labels.node }} has a finding: {{ $labels.kind }}."
          runbook_url: docs/runbook.md#npudchipmisused
      - alert: NpudAllocationsRefused
        expr: increase(npud_allocations_total{result="refused"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "npud has refused containers their chips on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudallocationsrefused
      - alert: NpudResetFailed
        expr: increase(npud_resets_total{stage="failed"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A hot reset has failed on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudresetfailed
      - alert: NpudFaultPolicyRefused
        expr: npud_fault_policy_refused == 1
        labels: {severity: warning}
        annotations:
          summary: "An edit of {{ $labels.file }} is not in force on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudfaultpolicyrefused
      - alert: NpudServiceNotReady
        expr: npud_service_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "npud's {{ $labels.component }} is not ready on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudservicenotready
      - alert: NpudServiceDegraded
        expr: npud_service_degraded == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "npud's {{ $labels.component }} is degraded on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudservicedegraded
      - alert: NpudServiceRestarting
        expr: increase(npud_service_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "npud's {{ $labels.component }} keeps restarting on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npudservicerestarting
      - alert: NpudDown
        expr: (up == 0) and on (instance, job) max_over_time(npud_build_info[1h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "npud does not answer on {{ $labels.node }}."
          runbook_url: docs/runbook.md#npuddown
