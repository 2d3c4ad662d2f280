"""Writes the dashboards into a folder. Usage: build.py FOLDER"""

import sys
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, nodegraph, statetimeline
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as model
from parts import COLOURS, POSTGRES, Sql, address, board, choice, figure, graph, promql, rows, setting, text_box

FROM, TO = "$__timeFrom()::timestamptz", "$__timeTo()::timestamptz"
VM = "${vm:sqlstring}"
IN_CLUSTER = "${cluster:sqlstring} IN ('(all)', cluster)"
FINDING = "id, kind, confidence, cluster, team, cardinality(vms) AS vms, since, opened_at"


def once(metric: str) -> str:
    """Every process reports the same of the ledger."""
    return f"max without (instance) ({metric})"


def leaks() -> dashboard.Dashboard:
    balance = graph("Balance", promql(f"sum by (standing) ({once('vmledger_vms')})", "{{standing}}"))
    balance.fill_opacity(60).stacking(common.StackingConfig().mode(look.StackingMode.NORMAL))
    for standing, colour in COLOURS.items():
        balance.override_by_name(standing, setting("color", {"mode": "fixed", "fixedColor": colour}))
    findings = once('vmledger_findings{acknowledged="false", in_storm="false"}')
    open_findings = f"""
        SELECT {FINDING}, summary FROM vmledger_v1.findings
        WHERE closed_at IS NULL AND parent IS NULL AND NOT acknowledged
        ORDER BY opened_at DESC, id LIMIT 1000"""
    # A VM's episodes can overlap, since each counts from when its condition began.
    waste = f"""
        SELECT coalesce(team, 'unassigned') AS team, count(DISTINCT vm) AS vms,
            round(sum(extract(epoch FROM upper(span) - lower(span))) / 3600, 1) AS vm_hours
        FROM (
            SELECT vms[1], max(team), unnest(range_agg(tstzrange(greatest(since, {FROM}), least(closed_at, {TO}, now()))))
            FROM vmledger_v1.findings
            WHERE kind = 'orphan' AND greatest(since, {FROM}) < least(closed_at, {TO}, now()) GROUP BY 1
        ) AS orphans (vm, team, span)
        GROUP BY 1 ORDER BY 3 DESC"""
    cost = promql(f"sum by (team, currency) ({once('vmledger_waste_cost')})", "{{team}} {{currency}}")
    leaking = once('vmledger_leak_monthly_cost{acknowledged="false"}')
    monthly = promql(f"sum by (team, currency) ({leaking})", "{{team}} {{currency}}")
    unowned = promql(once("vmledger_unowned_monthly_cost"), "{{currency}}")
    orphans = once('vmledger_vms{standing="orphaned"}')
    blind_spots = once('vmledger_blind_spots{kind!="undeclared"}')
    return (
        board("Leaks", "vmledger-leaks", "now-24h")
        .with_variable(address())
        .with_panel(figure("Open findings", f"sum({findings}) or 0 * max(vmledger_vms)"))
        .with_panel(figure("Orphaned VMs", f"sum({orphans})"))
        .with_panel(figure("Alive VMs", f"sum({once('vmledger_vms')})", is_bad=False))
        .with_panel(figure("Blind spots", f"sum({blind_spots})"))
        .with_panel(graph("What open findings cost in a month", monthly))
        .with_panel(graph("What unowned and uncovered VMs cost in a month", unowned))
        .with_panel(balance)
        .with_panel(graph("Open findings by kind", promql(f"sum by (kind) ({findings})", "{{kind}}")))
        .with_panel(rows("Findings", open_findings, id="findings"))
        .with_panel(rows("Waste by team", waste).span(12).height(8))
        .with_panel(graph("Wasted in the day before", cost))
    )


def lineage() -> dashboard.Dashboard:
    vms = """
        SELECT vm AS __value, concat_ws(' ', name, vm) AS __text FROM vmledger_v1.vms
        WHERE strpos(lower(vm) || ' ' || aliases, lower(${search:sqlstring})) > 0
        ORDER BY vm LIMIT 200"""
    nodes = f"""
        SELECT tier || ' ' || name AS id, name AS title, kind AS subtitle, basis AS detail__basis
        FROM vmledger_v1.lineage WHERE vm = {VM} GROUP BY tier, name, kind, basis ORDER BY tier, name"""
    edges = f"""
        SELECT DISTINCT concat_ws(' ', above.tier, above.name, below.name) AS id,
            above.tier || ' ' || above.name AS source, below.tier || ' ' || below.name AS target
        FROM vmledger_v1.lineage AS above JOIN vmledger_v1.lineage AS below ON below.tier = above.tier + 1
        WHERE above.vm = {VM} AND below.vm = {VM} ORDER BY 1"""
    # A null ends a bar, unless another begins at that time.
    lanes = f"""
        SELECT edge.time, lane, max(edge.state) AS state
        FROM vmledger_v1.lanes, LATERAL (VALUES (greatest(since, {FROM}), label), (until, NULL)) AS edge (time, state)
        WHERE vm = {VM} AND edge.time <= {TO} AND coalesce(until, {TO}) > {FROM}
        GROUP BY 1, 2 ORDER BY 1, 2"""
    by_lane = {"fields": ["lane"], "keepFields": False, "naming": {"asLabels": True}}
    timeline = statetimeline.Panel().title("States, claims and taints").span(24).height(7).datasource(POSTGRES)
    timeline.with_target(Sql(lanes)).display_name("${__field.labels.lane}")
    timeline.with_transformation(model.DataTransformerConfig(id_val="partitionByValues", options=by_lane))
    timeline.color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
    tree = nodegraph.Panel().title("Lineage").span(24).height(12).datasource(POSTGRES)
    facts = f"""
        SELECT vm, name, state, standing, cluster, team, account, region, instance_type, launched_at, launched_by, ended_at
        FROM vmledger_v1.vms WHERE vm = {VM}"""
    findings = (
        f"SELECT {FINDING}, closed_at, summary FROM vmledger_v1.findings WHERE {VM} = ANY (vms) ORDER BY opened_at, id"
    )
    events = f"SELECT at, kind, text, actor, event FROM vmledger_v1.events WHERE vm = {VM} ORDER BY at"
    return (
        board("VM lineage", "vmledger-lineage", "now-7d")
        .with_variable(text_box("search", "Id, name or address", ""))
        .with_variable(choice("vm", "VM", vms))
        .with_variable(address())
        .with_panel(rows("VM", facts, vm="vms").height(4))
        .with_panel(tree.with_target(Sql(nodes, "nodes")).with_target(Sql(edges, "edges")))
        .with_panel(timeline)
        .with_panel(rows("Findings", findings, id="findings").height(5))
        .with_panel(rows("Events", events, event="evidence"))
    )


def replay() -> dashboard.Dashboard:
    clusters = f"""
        SELECT '(all)' AS cluster UNION
        SELECT cluster FROM vmledger_v1.standings WHERE cluster IS NOT NULL AND since <= {TO} AND coalesce(until, {TO}) >= {FROM}
        ORDER BY 1"""
    births = f"""
        SELECT $__timeGroupAlias(at, $__interval), sum(launches) AS launches, sum(1 - launches) AS claims
        FROM (
            SELECT began_at, 1 FROM vmledger_v1.lives WHERE {IN_CLUSTER}
            UNION ALL SELECT min(since), 0 FROM vmledger_v1.claims WHERE wanted AND {IN_CLUSTER} GROUP BY claim
        ) AS births (at, launches)
        WHERE $__timeFilter(at) GROUP BY 1 ORDER BY 1"""
    headcount = f"""
        SELECT edge.time, sum(sum(sign * wanted::int)) OVER so_far AS wanted, sum(sum(sign * alive)) OVER so_far AS alive,
            sum(sum(sign * claimed::int)) OVER so_far AS claimed
        FROM (
            SELECT since, until, wanted, 1, standing = 'claimed' FROM vmledger_v1.standings WHERE {IN_CLUSTER}
            UNION ALL SELECT since, until, wanted, 0, false FROM vmledger_v1.claims WHERE {IN_CLUSTER}
        ) AS spans (since, until, wanted, alive, claimed),
            LATERAL (VALUES (greatest(since, {FROM}), 1), (until, -1), ({TO}, 0)) AS edge (time, sign)
        WHERE edge.time <= {TO} AND coalesce(until, {TO}) > {FROM}
        GROUP BY 1 WINDOW so_far AS (ORDER BY edge.time) ORDER BY 1"""
    in_range = f"{IN_CLUSTER} AND parent IS NULL AND since <= {TO} AND coalesce(closed_at, {TO}) >= {FROM}"
    # Grafana reads an annotation's text as HTML.
    marks = f"""
        SELECT opened_at AS time, coalesce(closed_at, opened_at) AS timeend, kind AS tags,
            replace(replace(summary, '&', '&amp;'), '<', '&lt;') AS text
        FROM vmledger_v1.findings WHERE {in_range} ORDER BY 1 LIMIT 200"""
    findings = (
        f"SELECT {FINDING}, closed_at, summary FROM vmledger_v1.findings WHERE {in_range} ORDER BY since, id LIMIT 1000"
    )
    launches = f"""
        SELECT began_at, vm, cluster, launch_group, ended_at FROM vmledger_v1.lives
        WHERE {IN_CLUSTER} AND $__timeFilter(began_at) ORDER BY 1, 2 LIMIT 1000"""
    bars = graph("Launches against claims", Sql(births, form="time_series")).draw_style(look.GraphDrawStyle.BARS)
    return (
        board("Incident replay", "vmledger-replay", "now-6h")
        .with_variable(choice("cluster", "Cluster", clusters))
        .with_variable(address())
        .annotation(
            dashboard.AnnotationQuery().name("Findings").datasource(POSTGRES).icon_color("red").target(Sql(marks))
        )
        .with_panel(graph("Wanted, alive and claimed", Sql(headcount, form="time_series")).span(24))
        .with_panel(bars.span(24).fill_opacity(60))
        .with_panel(rows("Findings", findings, id="findings").height(6))
        .with_panel(rows("Launches", launches, vm="vms"))
    )


def health() -> dashboard.Dashboard:
    def rate(metric: str, by: str) -> str:
        return f"sum by ({by}) (rate({metric}[$__rate_interval]))"

    age = promql("time() - max by (scope, kind) (vmledger_source_last_read_timestamp_seconds)", "{{scope}} {{kind}}")
    slowest = f"histogram_quantile(0.99, {rate('vmledger_http_request_duration_seconds_bucket', 'le, route')})"
    return (
        board("Ledger health", "vmledger-health", "now-6h")
        .with_panel(figure("Processes down", 'sum(1 - up{job="vmledger"})'))
        .with_panel(figure("Processes without the store", "sum(1 - vmledger_store_up)"))
        .with_panel(figure("Projectors missing", "1 - max(vmledger_projector_active)"))
        .with_panel(figure("Pollers failing", "sum(1 - max by (poller) (vmledger_poller_up)) or 0 * max(vmledger_vms)"))
        .with_panel(graph("Age of each source's last read", age, "s"))
        .with_panel(graph("Blind spots", promql("max by (kind) (vmledger_blind_spots)", "{{kind}}")))
        .with_panel(graph("Events not yet folded", promql("max(vmledger_projector_lag_events)", "events")))
        .with_panel(
            graph("Events appended", promql(rate("vmledger_ingest_events_total", "instance"), "{{instance}}"), "ops")
        )
        .with_panel(
            graph("Records read", promql(rate("vmledger_ingest_records_total", "outcome"), "{{outcome}}"), "ops")
        )
        .with_panel(graph("Requests", promql(rate("vmledger_http_requests_total", "status"), "{{status}}"), "reqps"))
        .with_panel(graph("Time to answer, 99th percentile", promql(slowest, "{{route}}"), "s").span(24))
    )


if __name__ == "__main__":
    for make in (leaks, lineage, replay, health):
        built = make().build()
        for number, panel in enumerate(built.panels or [], 1):
            panel.id_val = number
        Path(sys.argv[1], f"{make.__name__}.json").write_text(
            JSONEncoder(sort_keys=True, indent=2).encode(built) + "\n"
        )
