"""Tables with a known number of components, of kinds that planted.py lacks.

Each kind draws one of several unrelated recipes, so that a method cannot pass by suiting one.

    for kind, table, rank in cases(per_kind=20, seed=0): ...
"""

from collections.abc import Callable, Iterator

import numpy as np
from planted import Case, Rng, one_giant, questionnaire, shape, signal, spread, uneven_columns, white, wide


def ordinary(rng: Rng) -> Case:
    """A table for another kind to spoil."""
    return [white, white, uneven_columns, one_giant, factors][rng.integers(5)](rng)


def factors(rng: Rng) -> Case:
    """Strong factors with normal loadings, as most simulations draw them."""
    (n, p), rank = shape(rng), int(rng.integers(1, 9))
    noise = rng.standard_normal((n, p)) * rng.choice([0.1, 0.5, 1.0])
    return rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p)) + noise, rank


def wild_rows(rng: Rng) -> Case:
    table, rank = wide(rng) if rng.random() < 0.1 else ordinary(rng)
    n, p = table.shape
    rows = rng.choice(n, rng.integers(1, 5 + n // 100), replace=False)
    size = table.std(axis=0) * rng.choice([4, 10, 30, 1000])
    match rng.integers(5):
        case 0:
            table[rows] = size * rng.standard_normal((len(rows), p))
        case 1:  # entered in the wrong unit
            table[rows] *= rng.choice([10, 100])
        case 2:  # a code for "no reading"
            table[rows] = -999
        case 3:  # one fault, several times
            table[rows] += size * rng.standard_normal(p)
        case 4:  # a tenth of the rows
            rows = rng.choice(n, n // 10, replace=False)
            table[rows] += size * rng.standard_normal((len(rows), p))
    return table, rank


def wild_cells(rng: Rng) -> Case:
    table, rank = wide(rng) if rng.random() < 0.1 else ordinary(rng)
    wild = rng.random(table.shape) < rng.choice([0.0003, 0.002, 0.01, 0.03])
    size = table.std(axis=0) * rng.choice([8, 20, 100])
    spoiled = [
        table + size * rng.choice([-1, 1], table.shape),
        table + size * rng.standard_cauchy(table.shape),
        table * 100,
        np.full(table.shape, 9999.0),
    ][rng.integers(4)]
    return np.where(wild, spoiled, table), rank


def redundant_columns(rng: Rng) -> Case:
    table, rank = [ordinary, ordinary, ordinary, questionnaire, wide][rng.integers(5)](rng)
    n, p = table.shape
    some = table[:, rng.choice(p, rng.integers(1, 2 + p // 5), replace=False)]
    extra = [
        some,
        np.hstack([1.8 * some + 32, np.zeros((n, 2)), np.full((n, 3), 0.1)]),
        np.repeat(some[:, :1], 12, axis=1),
        -table,
        np.round(2.54 * some, 2),
        np.column_stack([table[:, : p // 2].sum(axis=1), table[:, p // 2 :].mean(axis=1)]),
    ][rng.integers(6)]
    return rng.permutation(np.hstack([table, extra]), axis=1), rank


def no_noise(rng: Rng) -> Case:
    n, p = [shape(rng), shape(rng), (300, int(rng.integers(4, 12))), (40, 300)][rng.integers(4)]
    rank = int(rng.integers(1, min(12, 2 * p // 3) + 1))
    scores = [rng.standard_normal, rng.standard_exponential, rng.lognormal][rng.integers(3)](size=(n, rank))
    table = (scores * spread(rng, rank, rng.choice([1, 30]))) @ rng.standard_normal((rank, p))
    return [table, (table + 5) * spread(rng, p, 1e4), table.astype(np.float32), table.round(4)][
        rng.integers(4)
    ], rank


def binary(rng: Rng) -> Case:
    n, p, rank = int(rng.integers(500, 2000)), int(rng.integers(40, 140)), int(rng.integers(1, 6))
    traits, loadings = rng.standard_normal((n, rank)), rng.standard_normal((rank, p))
    match rng.integers(5):
        case 0:
            table = signal(rng, n, p, rank, 6, 20) + rng.standard_normal((n, p)) > 0
        case 1:
            odds = traits @ loadings * rng.uniform(0.5, 1) + rng.normal(0, 0.7, p)
            table = rng.logistic(size=(n, p)) < odds
        case 2:  # test items, easy and hard
            ability = traits[:, np.arange(p) % rank] * rng.uniform(0.6, 1.1, p)
            table = ability + rng.standard_normal((n, p)) > rng.uniform(-1.3, 1.3, p)
        case 3:  # latent classes
            table = rng.random((n, p)) < rng.beta(1, 3, (rank + 1, p))[rng.integers(rank + 1, size=n)]
        case _:  # rare events
            chance = rng.dirichlet(np.full(rank + 1, 0.2), n) @ rng.beta(0.4, 6, (rank + 1, p))
            table = rng.random((n, p)) < chance
    return table.astype(float), rank


def skewed(rng: Rng) -> Case:
    (n, p), rank = shape(rng), int(rng.integers(1, 7))
    planted = signal(rng, n, p, rank, 4, 14)
    match rng.integers(5):
        case 0:
            noise = rng.lognormal(0, rng.uniform(0.5, 1.1), (n, p))
            return planted + noise / noise.std(), rank
        case 1:
            return planted + rng.gamma(0.5, np.sqrt(2), (n, p)), rank
        case 2:
            return np.exp(rng.uniform(0.3, 0.9) * (planted + rng.standard_normal((n, p)))), rank
        case 3:  # skewed scores
            noise = rng.standard_exponential((n, p))
            return rng.lognormal(0, 0.9, (n, rank)) @ rng.normal(0, 0.5, (rank, p)) + noise, rank
        case _:  # floored at zero
            return np.maximum(planted + rng.standard_normal((n, p)), 0), rank


def unequal_strengths(rng: Rng) -> Case:
    (n, p), rank = shape(rng), int(rng.integers(2, 9))
    noise, top = rng.standard_normal((n, p)) * spread(rng, p, rng.choice([1, 2])), 10 ** rng.uniform(2, 7)
    strengths = [
        np.geomspace(4, top, rank),
        np.where(np.arange(rank) < rank // 2, top, 4),
        np.where(np.arange(rank) > 0, top, 4),
    ][rng.integers(3)]
    return noise + sum(signal(rng, n, p, 1, strength, strength) for strength in strengths), rank


def correlated_noise(rng: Rng) -> Case:
    (n, p), rank = shape(rng), int(rng.integers(1, 7))
    noise, lag = rng.standard_normal((n, p)), np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    match rng.integers(5):
        case 0:  # neighbouring columns, fading
            noise = noise @ np.linalg.cholesky(rng.uniform(0.1, 0.5) ** lag).T
        case 1:  # cross-talk
            noise += rng.uniform(0.1, 0.4) * np.roll(noise, 1, axis=1)
        case 2:  # an uneven spectrum in random directions
            noise = (noise * spread(rng, p, rng.uniform(1.3, 2))) @ np.linalg.qr(rng.normal(size=(p, p)))[0]
        case 3:  # every column leaks into every other
            noise += noise @ rng.normal(0, rng.uniform(0.1, 0.4) / np.sqrt(p), (p, p))
        case 4:  # along rows and columns at once
            noise += 0.3 * np.roll(noise, 1, axis=0)
            noise += 0.15 * (np.roll(noise, 1, axis=1) + np.roll(noise, -1, axis=1))
    return signal(rng, n, p, rank, 6, 20) + noise / noise.std(), rank


def few_columns(rng: Rng) -> Case:
    n, p = int(rng.integers(100, 2000)), int(rng.integers(3, 13))
    rank, noise = int(rng.integers(1, p // 3 + 1)), rng.standard_normal((n, p))
    traits = rng.standard_normal((n, rank))
    match rng.integers(5):
        case 0:
            return signal(rng, n, p, rank, 5, 20) + noise, rank
        case 1:
            return traits @ rng.standard_normal((rank, p)) + noise * rng.uniform(0.1, 0.6), rank
        case 2:
            return traits[:, np.arange(p) % rank] * rng.uniform(0.8, 1.6, p) + noise, rank
        case 3:
            return signal(rng, n, p, rank, 10, 60) + noise * spread(rng, p, 3), rank
        case _:
            return rng.standard_exponential((n, p)), 0


def few_rows(rng: Rng) -> Case:
    n, p, rank = int(rng.integers(15, 60)), int(rng.choice([15, 40, 100, 3000])), int(rng.integers(0, 4))
    return signal(rng, n, p, rank, 6, 20) + rng.standard_normal((n, p)), rank


def many_rows(rng: Rng) -> Case:
    n, p, rank = int(rng.integers(20_000, 100_000)), int(rng.integers(12, 50)), int(rng.integers(1, 5))
    noise = [
        lambda: rng.standard_normal((n, p)),
        lambda: rng.standard_exponential((n, p)),
        lambda: rng.standard_t(4, (n, p)) / np.sqrt(2),
        lambda: rng.standard_normal((n, p)) * spread(rng, p, 4) / 2,
        lambda: rng.standard_normal((n, p)) * spread(rng, n, 4)[:, None] / 1.2,
    ][rng.integers(5)]()
    return signal(rng, n, p, rank, 4, rng.choice([12, 1000])) + noise, rank


def clusters(rng: Rng) -> Case:
    (n, p), groups = shape(rng), int(rng.integers(2, 8))
    share = spread(rng, groups, 4)
    member = rng.choice(groups, n, p=share / share.sum())
    noise = rng.standard_normal((n, p)) * spread(rng, groups, 1.5)[member, None]
    return rng.normal(0, rng.choice([1, 5]), (groups, p))[member] + noise, groups - 1


def missing_cells(rng: Rng) -> Case:
    table, rank = [ordinary, ordinary, questionnaire, wide][rng.integers(4)](rng)
    share = rng.choice([0.05, 0.15]) * spread(rng, table.shape[1], rng.choice([1, 5]))
    return np.where(rng.random(table.shape) < share, np.nan, table), rank


KINDS: list[Callable[[Rng], Case]] = [
    wild_rows, wild_cells, redundant_columns, no_noise, binary, skewed, unequal_strengths,
    correlated_noise, few_columns, few_rows, many_rows, clusters, missing_cells,
]  # fmt: skip


def cases(per_kind: int, seed: int) -> Iterator[tuple[str, np.ndarray, int]]:
    for index, kind in enumerate(KINDS):
        for repeat in range(per_kind):
            yield kind.__name__, *kind(np.random.default_rng([seed, 100 + index, repeat]))
