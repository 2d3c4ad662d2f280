# promtool test rules rules.test.yml
rule_files: [rules.yml]

tests:
  - name: a storm alerts once, and its children, suspicions and acknowledged findings never do
    interval: 1m
    input_series:
      - series: vmledger_findings{instance="a", kind="launch-storm", confidence="confirmed", team="web", cluster="prod", acknowledged="false", in_storm="false"}
        values: 1x10
      - series: vmledger_findings{instance="b", kind="launch-storm", confidence="confirmed", team="web", cluster="prod", acknowledged="false", in_storm="false"}
        values: 1x10
      - series: vmledger_findings{kind="orphan", confidence="confirmed", team="web", cluster="prod", acknowledged="false", in_storm="true"}
        values: 30x10
      - series: vmledger_findings{kind="orphan", confidence="suspected", team="web", cluster="prod", acknowledged="false", in_storm="false"}
        values: 2x10
      - series: vmledger_findings{kind="ghost", confidence="confirmed", team="web", cluster="prod", acknowledged="true", in_storm="false"}
        values: 1x10
    alert_rule_test:
      - { eval_time: 10m, alertname: VmledgerLeak }
      - eval_time: 1m
        alertname: VmledgerLaunchStorm
        exp_alerts:
          - exp_labels: { severity: critical, team: web, cluster: prod }
            exp_annotations:
              summary: A group in cluster prod has launched far more VMs than it kept.
              description: "Team web: stop the group, and then see `vmledger leaks`."

  - name: a leak without a team is still routed
    interval: 1m
    input_series:
      - series: vmledger_findings{kind="orphan", confidence="confirmed", cluster="lab", acknowledged="false", in_storm="false"}
        values: 3x10
    alert_rule_test:
      - { eval_time: 4m, alertname: VmledgerLeak }
      - eval_time: 6m
        alertname: VmledgerLeak
        exp_alerts:
          - exp_labels: { severity: warning, team: unassigned, cluster: lab, kind: orphan }
            exp_annotations:
              summary: 3 confirmed orphan in cluster lab.
              description: "Team unassigned: see `vmledger leaks`, and then `vmledger plan` or `vmledger ack`."

  - name: a blind ledger alerts, and a working one is neither stalled nor down
    interval: 1m
    input_series:
      - { series: 'vmledger_blind_spots{kind="stale"}', values: 1x20 }
      - { series: 'vmledger_blind_spots{kind="undeclared"}', values: 1x20 }
      - { series: 'vmledger_blind_spots{kind="behind"}', values: 0x20 }
      - { series: 'vmledger_projector_active{instance="a"}', values: 1x20 }
      - { series: 'vmledger_projector_active{instance="b"}', values: 0x20 }
      - { series: vmledger_store_up, values: 1x20 }
      - { series: 'up{job="vmledger"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 20m, alertname: VmledgerStalled }
      - { eval_time: 20m, alertname: VmledgerDown }
      - eval_time: 20m
        alertname: VmledgerBlind
        exp_alerts:
          - exp_labels: { severity: warning, team: vmledger, kind: stale }
            exp_annotations:
              summary: The ledger has a blind spot of the kind stale, so it may miss leaks.
              description: "`vmledger sources` names it, and `vmledger doctor` names the missing login or permission."

  - name: it is stalled while it is behind, has no store or has no projector; and then it is down
    interval: 1m
    input_series:
      - { series: 'vmledger_blind_spots{kind="behind"}', values: 1x9 0x19 stale }
      - { series: vmledger_store_up, values: 1x9 0x9 1x9 stale }
      - { series: vmledger_projector_active, values: 1x19 0x9 stale }
      - { series: 'up{job="vmledger"}', values: 1x29 0x9 }
    alert_rule_test:
      - eval_time: 9m
        alertname: VmledgerStalled
        exp_alerts: &stalled
          - exp_labels: { severity: critical, team: vmledger }
            exp_annotations:
              summary: The ledger's answers do not follow its log.
              description: Its `/readyz` names the cause.
      - { eval_time: 19m, alertname: VmledgerStalled, exp_alerts: *stalled }
      - { eval_time: 29m, alertname: VmledgerStalled, exp_alerts: *stalled }
      - eval_time: 39m
        alertname: VmledgerDown
        exp_alerts:
          - exp_labels: { severity: critical, team: vmledger }
            exp_annotations:
              summary: No vmledger process can be scraped, so no leak raises an alert.
              description: Check the service, and the token that Prometheus sends.
