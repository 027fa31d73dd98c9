"""The share of exact counts, kind by kind, for `signal` and every other rule.

    python benchmarks/signal_accuracy.py [planted] [other] [weak] [real] [--per-kind 25] [--seed 2027]

Each other rule is shown on whichever of centring and standardising suits it better over the suite.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import other_kinds
import planted

import dimgauge as dg

RULES = [
    "onatski", "dyson", "cross_validation", "map", "screenot", "gavish_donoho", "parallel", "minka",
    "kaiser", "broken_stick",
]  # fmt: skip
SCALES = ["center", "standard"]
Cases = Iterable[tuple[str, np.ndarray, int]]


def weak_cases(per_kind: int, seed: int) -> Iterator[tuple[str, np.ndarray, int]]:
    """The planted kinds that have a strength, with it cut to a third."""
    full = planted.signal

    def weak(rng, n, p, rank, low=2.5, high=12):
        return full(rng, n, p, rank, low / 3, high / 3)

    with mock.patch.object(planted, "signal", weak):
        drawn = list(planted.cases(per_kind, seed))
    return (case for case in drawn if case[0] not in ("counts", "questionnaire", "pure_noise"))


def dyson(table: np.ndarray, scale: str) -> int:
    """Singular values above the 1% Tracy-Widom edge after Landa and Kluger's equaliser."""
    table = np.nan_to_num(table - np.nanmean(table, axis=0))
    table = table[:, np.ptp(table, axis=0) > 0]
    table = table / table.std(axis=0) if scale == "standard" else table
    table = table if len(table) <= table.shape[1] else table.T
    short, long = table.shape
    left, values, right = np.linalg.svd(table, full_matrices=False)
    middle = np.median(values)
    with np.errstate(all="ignore"):
        damped = middle / (values**2 + middle**2)
        g, h = left**2 @ damped, 1 / middle + (damped - 1 / middle) @ right**2
        x = (1 / g - middle) / np.sqrt(short - middle * g.sum())
        y = (1 / h - middle) / np.sqrt(long - middle * h.sum())
        even = np.nan_to_num(table / np.sqrt(np.outer(x, y)), posinf=0, neginf=0)
    a, b = np.sqrt(long - 0.5), np.sqrt(short - 0.5)
    edge = (a + b) ** 2 + 2.0234 * (a + b) * np.cbrt(1 / a + 1 / b)
    return int((np.linalg.eigvalsh(even @ even.T) > edge).sum())


def count(table: np.ndarray, rule: str, scale: str) -> float | None:
    if rule == "dyson":
        return dyson(table, scale)
    return dg.estimate(table, rule, scale=scale).value


def score(title: str, cases: Cases, rules: list[str]) -> None:
    hits = defaultdict(lambda: defaultdict(list))
    for kind, table, rank in cases:
        hits["signal", ""][kind].append(dg.estimate(table, "signal").value == rank)
        if rules and np.isnan(table).any():  # filled once, as each rule would fill it
            table = dg.fit(table).impute(table)
        for rule in rules:
            for scale in SCALES:
                hits[rule, scale][kind].append(count(table, rule, scale) == rank)
    kinds = list(hits["signal", ""])
    for by_kind in hits.values():
        by_kind["**all**"] = [hit for kind in kinds for hit in by_kind[kind]]
    best = [max((hits[rule, scale] for scale in SCALES), key=lambda h: sum(h["**all**"])) for rule in rules]
    columns = [hits["signal", ""], *best]
    rows = [[kind, *(f"{100 * np.mean(h[kind]):.0f}" for h in columns)] for kind in kinds]
    show(title, rules, [*rows, ["**all**", *(f"{100 * np.mean(h['**all**']):.1f}" for h in columns)]])


def real(files: list[Path]) -> None:
    """scikit-learn's tables, and any files given, standardised."""
    from sklearn import datasets

    tables = {name: getattr(datasets, f"load_{name}")().data for name in ("wine", "breast_cancer", "digits")}
    for file in files:
        values = np.genfromtxt(file, delimiter=",", skip_header=1)
        values = values[:, ~np.isnan(values).all(axis=0)]
        tables[file.stem] = values[~np.isnan(values).any(axis=1)]
    rows = []
    for name, table in tables.items():
        ours = dg.estimate(table, "signal")
        others = (str(count(table, rule, "standard")) for rule in RULES)
        rows.append([name, "{} ({} to {})".format(ours.value, *ours.interval), *others])
    show("real tables", RULES, rows)


def show(title: str, rules: list[str], rows: list[list[str]]) -> None:
    for row in [[title, "signal", *rules], ["---"] * (len(rules) + 2), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


if __name__ == "__main__":
    suites = {"planted": planted.cases, "other": other_kinds.cases, "weak": weak_cases}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=[*suites, "real"])
    parser.add_argument("--per-kind", type=int, default=25)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--alone", action="store_true", help="skip the other rules")
    parser.add_argument("--csv", type=Path, nargs="*", default=[], help="more real tables")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        if suite == "real":
            real(arguments.csv)
        else:
            score(suite, suites[suite](arguments.per_kind, arguments.seed), [] if arguments.alone else RULES)
