"""`dimgauge monitor fit` and `dimgauge monitor check`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from dimgauge.api.models.load import load
from dimgauge.api.monitoring.check import check_table
from dimgauge.api.monitoring.monitor import Monitor, Watching, monitor
from dimgauge.cli.flags import flags, result_flags
from dimgauge.cli.output import Outputs, progress_bar
from dimgauge.core.errors import InputError
from dimgauge.io.table import Reading
from dimgauge.io.writers.atomic import check_output
from dimgauge.io.writers.tables import beside_carried, check_table_output, write_frames


@click.group("monitor")
def command() -> None:
    """Learn normal operation, then check new rows against it.

    \b
    Examples:
      dimgauge monitor fit normal.csv --save monitor.npz
      dimgauge monitor check monitor.npz today.csv --fail-on drift
    """


@command.command()
@click.argument("data", nargs=-1, required=True)
@click.option("--save", metavar="MODEL", required=True, help="The .npz file to keep the monitor in.")
@result_flags
@click.option("--all", "full", is_flag=True, help="List every column.")
@flags(Watching, without=("weights", "robust"))
def fit(data: tuple[str, ...], save: str, full: bool, **options: Any) -> None:
    """Learn normal operation from DATA, and show the smallest fault that it can catch.

    Columns are standardised unless --scale says otherwise.

    \b
    Examples:
      dimgauge monitor fit normal.csv --save monitor.npz
      dimgauge monitor fit sensors.parquet --save monitor.npz --split ordered --alpha 0.001
    """
    outputs = Outputs.take(options)
    check_output(save, data)
    _refuse_one_path(save, outputs.report)
    with progress_bar():
        watch = monitor(data, **options)
    watch.save(save)
    outputs.show(watch, full)


@command.command()
@click.argument("saved", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "-o", "--output", metavar="FILE", help="Write every row's result to a .csv, .tsv or .parquet file."
)
@click.option(
    "--fail-on",
    type=click.Choice(["alarm", "drift"]),
    multiple=True,
    help="Exit with 1 if any row raises an alarm, or if the batch has drifted. May be given twice.",
)
@result_flags
@flags(Reading, without=("columns", "exclude"))
def check(
    saved: str, data: tuple[str, ...], output: str | None, fail_on: tuple[str, ...], **options: Any
) -> None:
    """Check the rows of DATA against a saved MODEL.

    \b
    Examples:
      dimgauge monitor check monitor.npz today.csv --report today.html
      dimgauge monitor check monitor.npz today.csv -o alarms.csv --fail-on drift
    """
    outputs = Outputs.take(options)
    if output:
        check_table_output(output, (saved, *data))
    _refuse_one_path(output, outputs.report)
    watch = load(saved)
    if not isinstance(watch, Monitor):
        raise InputError(f"{saved} is not a monitor; make one with: dimgauge monitor fit DATA --save MODEL")
    watch = replace(watch, paths=(Path(saved),))
    with progress_bar():
        table = watch.open(data, Reading(**options))
        result = check_table(watch, table)
        if output:
            write_frames(output, beside_carried(table, result.frames()), result.inputs)
    outputs.show(result)
    if ("alarm" in fail_on and result.alarms.any()) or ("drift" in fail_on and result.drift):
        raise SystemExit(1)


def _refuse_one_path(first: str | None, report: str | None) -> None:
    if first and report and Path(first).resolve() == Path(report).resolve():
        raise InputError(f"the report would replace {first}; give it another name")
