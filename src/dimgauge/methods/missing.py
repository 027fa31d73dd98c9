"""Fitting `Factors` to the observed cells of a table, by expectation and maximisation (EM)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dimgauge.core.arrays import Floats, Mask
from dimgauge.core.progress import advance
from dimgauge.methods.factors import LEAST_NOISE, Factors, solved_directly

MOST_ROUNDS = 200
RANK_ROUNDS = 25
# EM stops when the filled cells move by less than this, in deviations of the noise.
SETTLED = 0.01
PRIOR_ROWS = 2.0
TRACY_WIDOM = 2.0234


@dataclass(frozen=True)
class Fit:
    factors: Factors
    rounds: int
    converged: bool


def fit_factors(values: Floats, weights: Floats | None, start: Factors, units: Floats | None = None) -> Fit:
    varying = np.flatnonzero(start.noise > 0)
    if varying.size < 2 or len(values) < 3:
        return Fit(start, 0, True)
    table = start.whiten(values)[:, varying]
    weights = np.ones(len(table)) if weights is None else weights
    fit = _em(
        np.ascontiguousarray(table),
        weights,
        None if units is None else (units / np.where(start.noise > 0, start.noise, 1))[varying],
    )
    inner = fit.factors
    mean, noise, axes = start.mean.copy(), start.noise.copy(), np.zeros((inner.rank, start.mean.size))
    mean[varying] += start.noise[varying] * inner.mean
    noise[varying] *= inner.noise
    axes[:, varying] = inner.axes
    return Fit(Factors(mean, noise, axes, inner.variances), fit.rounds, fit.converged)


def _em(table: Floats, weights: Floats, units: Floats | None) -> Fit:
    rows, width = table.shape
    gaps = np.isnan(table)
    table[gaps] = 0
    count = weights.sum()
    tall = rows > width
    lost = weights @ gaps
    seen = count - lost
    share = seen.sum() / count / width
    rough = weights @ (gaps & ~solved_directly(gaps)[:, None]) if tall and units is None else lost
    roots = np.sqrt(weights / (count - 1))[:, None]
    model = Factors.independent(np.zeros(width), np.ones(width))
    hidden = np.diag(lost) if tall else lost
    ranks = [0]
    for rounds in range(1, MOST_ROUNDS + 1):
        mean = weights @ table / count
        centred = (table - mean) * roots
        if units is not None:
            unit = units
        elif rounds == 1:
            unit = np.ones(width)
            if rows > 2 * width:
                c = centred.T @ centred + hidden / (count - 1)
                unit = np.linalg.inv(c + 1e-9 * np.eye(width)).diagonal() ** -0.5
        else:
            z = centred / model.noise
            residual = (z - (z @ model.pull.T) @ model.pull) / (1 - (model.pull**2).sum(axis=0)) * model.noise
            squares = np.einsum("ij,ij->j", residual, residual) * (count - 1)
            free = np.maximum(seen - model.rank - 1, 0)
            typical = np.median(squares / np.maximum(free, 1))
            unit = np.sqrt((squares + PRIOR_ROWS * typical) / (free + PRIOR_ROWS) + 1e-12)
        z = centred / unit
        if tall:
            lam, vectors = np.linalg.eigh(z.T @ z + hidden / unit / unit[:, None] / (count - 1))
            lam, vectors = np.maximum(lam[::-1], 0), vectors[:, ::-1].T
            extra, n = 0.0, count - 1
        else:
            lam, vectors = np.linalg.eigh(z @ z.T)
            lam, vectors = np.maximum(lam[:0:-1], 0), vectors[:, :0:-1].T
            extra, n = np.mean(hidden / unit**2) / (count - 1), rows - 1
        k = np.arange(len(lam))
        tail = np.cumsum(lam[::-1])[::-1] + extra * (width - k)
        level = tail / (width - k)
        a, b = np.sqrt(np.maximum(n - k - 0.5, 0.5)), np.sqrt(width - k - 0.5)
        edge = ((a + b) ** 2 + TRACY_WIDOM * (a + b) * (1 / a + 1 / b) ** (1 / 3)) / np.maximum(n - k, 1)
        excess = (edge - 1) * np.where(k < model.rank, 1 / share, share)
        stands = (lam + extra > level * (1 + excess)) & (lam > 10 * LEAST_NOISE * lam[0])
        stands[-1] = False
        rank = int(stands.argmin()) if rounds <= RANK_ROUNDS else model.rank
        if rank != model.rank and ranks.count(rank) >= 2 and rank < model.rank:
            rank = model.rank
        ranks.append(rank)
        noise = max(level[rank], LEAST_NOISE * lam[0])
        axes = vectors[:rank] if tall else vectors[:rank] @ z / np.sqrt(lam[:rank, None])
        before, model = (
            model,
            Factors(mean, unit * np.sqrt(noise), axes, np.maximum((lam[:rank] + extra) / noise, 1)),
        )
        scaled = model.whiten(table)
        old = scaled[gaps]
        scatter = np.zeros((width, width)) if tall and units is None else None
        model.expect(scaled, gaps, weights, scatter, steps=3)
        diagonal = rough / (1 - (model.pull**2).sum(axis=0)) * model.noise**2
        hidden = np.diag(diagonal) if tall else diagonal
        if scatter is not None:
            hidden += scatter * model.noise * model.noise[:, None]
        step = np.zeros(table.shape)
        step[gaps] = scaled[gaps] - old
        table += step * model.noise
        moved = np.sqrt((weights @ step**2).sum() / max(lost.sum(), 1e-300))
        if moved < SETTLED and rank == before.rank:
            return Fit(model, rounds, True)
    return Fit(model, MOST_ROUNDS, False)
