rule_files: [alerts.yaml]
tests:
  - name: each rule fires for a relay in trouble, and none for a healthy one
    interval: 1m
    input_series:
      - {series: 'up{job="presence-relay",instance="ill"}', values: 0x20}
      - {series: 'up{job="presence-relay",instance="well"}', values: 1x20 0x10}
      - {series: 'presence_relay_links{instance="ill",path="light"}', values: 90x20}
      - {series: 'presence_relay_links{instance="well",path="light"}', values: 50x20}
      - {series: 'presence_relay_links_limit{instance="ill"}', values: 100x20}
      - {series: 'presence_relay_links_limit{instance="well"}', values: 100x20}
      - {series: 'presence_relay_stored_bytes{instance="ill"}', values: 90x20}
      - {series: 'presence_relay_stored_bytes_limit{instance="ill"}', values: 100x20}
      - {series: 'presence_relay_refusals_total{instance="ill",reason="links"}', values: 0+1x20}
      - {series: 'presence_relay_refusals_total{instance="well",reason="token"}', values: 0+1x20}
      - {series: 'presence_relay_failing_reloads{instance="ill"}', values: 1x20}
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{instance="ill"}', value: 5}]
      - expr: count(ALERTS{alertstate="firing",alertname="PresenceRelaysAllDown"})
        eval_time: 25m
        exp_samples: [{labels: "{}", value: 1}]
