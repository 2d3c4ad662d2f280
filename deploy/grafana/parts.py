"""What the dashboards are made of, where Grafana's Foundation SDK has no builder or a long-winded one."""

from inspect import cleandoc
from typing import Any, Self

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.variants import Dataquery
from grafana_foundation_sdk.models import common as look
from grafana_foundation_sdk.models import dashboard as model

POSTGRES = model.DataSourceRef(type_val="grafana-postgresql-datasource", uid="vmledger-postgres")
PROMETHEUS = model.DataSourceRef(type_val="prometheus", uid="vmledger-prometheus")

COLOURS = {"claimed": "green", "orphaned": "red", "pending": "yellow", "uncovered": "purple", "unowned": "gray"}


class Sql(Dataquery, model.AnnotationTarget, Builder[Any]):
    """A query of PostgreSQL, for a panel or an annotation. It is its own builder."""

    def __init__(self, text: str, name: str = "A", form: str = "table") -> None:
        self.fields = {"refId": name, "format": form, "editorMode": "code", "rawQuery": True, "rawSql": cleandoc(text)}

    def build(self) -> Self:
        return self

    def to_json(self) -> dict[str, object]:
        return {"datasource": POSTGRES, **self.fields}


def promql(expression: str, legend: str = "__auto", name: str = "A") -> prometheus.Dataquery:
    return prometheus.Dataquery().datasource(PROMETHEUS).ref_id(name).expr(expression).legend_format(legend)


def board(title: str, uid: str, span: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("vmledger").type(model.DashboardLinkType.DASHBOARDS).tags(["vmledger"])
    return dashboard.Dashboard(title).uid(uid).tags(["vmledger"]).timezone("utc").time(span, "now").link(others)


def address() -> dashboard.TextBoxVariable:
    return text_box("vmledger", "vmledger's address", "http://127.0.0.1:8470")


def text_box(name: str, label: str, default: str) -> dashboard.TextBoxVariable:
    chosen = model.VariableOption(text=default, value=default)
    return dashboard.TextBoxVariable(name).label(label).default_value(default).current(chosen)


def choice(name: str, label: str, query: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(name).label(label).datasource(POSTGRES).query(cleandoc(query))
    return variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)


def setting(name: str, value: Any) -> list[model.DynamicConfigValue]:
    return [model.DynamicConfigValue(id_val=name, value=value)]


def figure(title: str, expression: str, is_bad: bool = True) -> stat.Panel:
    steps = [model.Threshold(color="green"), model.Threshold(value=1, color="red" if is_bad else "green")]
    panel = stat.Panel().title(title).span(6).height(4).datasource(PROMETHEUS).with_target(promql(expression).instant())
    panel = panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.thresholds(dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps))


def graph(title: str, query: Sql | prometheus.Dataquery, unit: str = "short") -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(look.LegendPlacement.BOTTOM)
    panel = timeseries.Panel().title(title).span(12).height(8).unit(unit).min(0).legend(legend)
    panel = panel.datasource(POSTGRES if isinstance(query, Sql) else PROMETHEUS).with_target(query)
    return panel.line_interpolation(look.LineInterpolation.STEP_AFTER)


def rows(title: str, query: str, **links: str) -> table.Panel:
    """Each of `links` names a column, and the page of vmledger's that its cells link to."""
    panel = table.Panel().title(title).span(24).height(10).datasource(POSTGRES).with_target(Sql(query)).filterable(True)
    for column, page in links.items():
        url = f"${{vmledger:raw}}/{page}/${{__data.fields.{column}:percentencode}}"
        panel.override_by_name(
            column, setting("links", [{"title": "Open in vmledger", "url": url, "targetBlank": True}])
        )
    return panel
