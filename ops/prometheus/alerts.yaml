# Expects the scrape job to be named presence-relay.
groups:
  - name: presence-relay
    rules:
      - alert: PresenceRelayDown
        expr: up{job="presence-relay"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Relay {{ $labels.instance }} is down. Its nodes use another relay, direct links or git."
      - alert: PresenceRelaysAllDown
        expr: absent(up{job="presence-relay"} == 1)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No relay is up. Nodes use direct links or git.
      - alert: PresenceRelayNearLinkLimit
        expr: sum without (path) (presence_relay_links) / presence_relay_links_limit > 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Relay {{ $labels.instance }} is above 80 % of its links. Raise limits.links or add a relay."
      - alert: PresenceRelayNearMemoryLimit
        expr: presence_relay_stored_bytes / presence_relay_stored_bytes_limit > 0.8
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Relay {{ $labels.instance }} is above 80 % of its memory for records. Raise limits.stored_bytes or add a relay."
      - alert: PresenceRelayRefusingNodes
        expr: rate(presence_relay_refusals_total{reason=~"links|address|memory|key_limit"}[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Relay {{ $labels.instance }} refuses nodes ({{ $labels.reason }}). Its log names the limit."
      - alert: PresenceRelayReloadFailing
        expr: presence_relay_failing_reloads > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Relay {{ $labels.instance }} cannot reload its tokens or certificate. Its log says why."
