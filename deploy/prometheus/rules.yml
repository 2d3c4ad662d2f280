# Each alert has a `team` to route by: that of its VMs, else `unassigned`; and `vmledger` for the ledger's own troubles.
# Every process reports the same findings, so `max` takes them once.
groups:
  - name: vmledger-findings
    rules:
      - alert: VmledgerLaunchStorm
        expr: max by (team, cluster) (vmledger_findings{kind="launch-storm", acknowledged="false"}) > 0
        labels:
          severity: critical
          team: '{{ or $labels.team "unassigned" }}'
        annotations:
          summary: A group in cluster {{ $labels.cluster }} has launched far more VMs than it kept.
          description: 'Team {{ or $labels.team "unassigned" }}: stop the group, and then see `vmledger leaks`.'

      - alert: VmledgerLeak
        expr: >-
          max by (team, cluster, kind) (
            vmledger_findings{kind!="launch-storm", confidence="confirmed", acknowledged="false", in_storm="false"}
          ) > 0
        for: 5m
        labels:
          severity: warning
          team: '{{ or $labels.team "unassigned" }}'
        annotations:
          summary: '{{ $value }} confirmed {{ $labels.kind }} in cluster {{ or $labels.cluster "unknown" }}.'
          description: 'Team {{ or $labels.team "unassigned" }}: see `vmledger leaks`, and then `vmledger plan` or `vmledger ack`.'

  - name: vmledger-health
    rules:
      - alert: VmledgerBlind
        expr: max by (kind) (vmledger_blind_spots{kind!~"undeclared|behind|halted|unreachable"}) > 0
        for: 15m
        labels:
          severity: warning
          team: vmledger
        annotations:
          summary: The ledger has a blind spot of the kind {{ $labels.kind }}, so it may miss leaks.
          description: '`vmledger sources` names it, and `vmledger doctor` names the missing login or permission.'

      - alert: VmledgerStalled
        expr: >-
          max(vmledger_blind_spots{kind=~"behind|halted|unreachable"}) > 0
          or max(vmledger_store_up) == 0
          or max(vmledger_projector_active) == 0
        for: 5m
        labels:
          severity: critical
          team: vmledger
        annotations:
          summary: The ledger's answers do not follow its log.
          description: Its `/readyz` names the cause.

      - alert: VmledgerDown
        expr: absent(up{job="vmledger"} == 1)
        for: 5m
        labels:
          severity: critical
          team: vmledger
        annotations:
          summary: No vmledger process can be scraped, so no leak raises an alert.
          description: Check the service, and the token that Prometheus sends.
