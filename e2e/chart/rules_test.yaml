# promtool test rules e2e/chart/rules_test.yaml
# Node "bad" has each trouble from the start. Node "good" comes as close as it can without any.
rule_files: [../../charts/npud/monitoring/rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'npud_chip_state{instance="bad",chip="0",state="faulty"}', values: 1x30}
      - {series: 'npud_chip_state{instance="good",chip="0",state="faulty"}', values: 0x30}
      - {series: 'npud_chip_holder_info{instance="bad",chip="0"}', values: 1x30}
      - {series: 'npud_chip_holder_info{instance="good",chip="0"}', values: 1x30}
      - {series: 'npud_chip_unknown{instance="bad",chip="0"}', values: 1x30}
      - {series: 'npud_chip_unknown{instance="good",chip="0"}', values: 0x19 1 0x9}
      - {series: 'npud_chip_network_fault_level{instance="bad",chip="0"}', values: 2x30}
      - {series: 'npud_chip_network_fault_level{instance="good",chip="0"}', values: 1x30}
      - {series: 'npud_findings{instance="bad",chip="0"}', values: 1x30}
      - {series: 'npud_findings{instance="good",chip="0"}', values: 0x30}
      - {series: 'npud_allocations_total{instance="bad",result="refused"}', values: 0+1x30}
      - {series: 'npud_allocations_total{instance="good",result="refused"}', values: 5x30}
      - {series: 'npud_resets_total{instance="bad",stage="failed"}', values: 0 1x29}
      - {series: 'npud_resets_total{instance="good",stage="failed"}', values: 0x30}
      - {series: 'npud_fault_policy_refused{instance="bad",file="faultCode.json"}', values: 1x30}
      - {series: 'npud_fault_policy_refused{instance="good",file="faultCode.json"}', values: 0x30}
      - {series: 'npud_service_ready{instance="bad",component="plugin"}', values: 0x30}
      - {series: 'npud_service_ready{instance="good",component="plugin"}', values: 1x17 0x12}
      - {series: 'npud_service_degraded{instance="bad",component="sync"}', values: 1x30}
      - {series: 'npud_service_degraded{instance="good",component="sync"}', values: 0x10 1x19}
      - {series: 'npud_service_restarts_total{instance="bad",component="monitor"}', values: 0+1x30}
      - {series: 'npud_service_restarts_total{instance="good",component="monitor"}', values: 0x10 2x19}
      - {series: 'npud_build_info{instance="bad",job="npud"}', values: 1x5}
      - {series: 'npud_build_info{instance="good",job="npud"}', values: 1x30}
      - {series: 'up{instance="bad",job="npud"}', values: 1x5 0x24}
      - {series: 'up{instance="good",job="npud"}', values: 1x30}
      - {series: 'up{instance="good",job="something-else"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NpudChipFaulty",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudJobOnFaultyChip",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudChipUnknown",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudChipNetworkUnhealthy",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudChipMisused",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudAllocationsRefused",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudResetFailed",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudFaultPolicyRefused",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudServiceNotReady",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudServiceDegraded",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudServiceRestarting",instance="bad"}', value: 1}
          - {labels: '{alertname="NpudDown",instance="bad"}', value: 1}
