"""The squared error of `denoise` over that of the best hard cut, on tables with planted truth."""

import numpy as np
import planted

import dimgauge as dg

TABLES = 20
# Rows, columns, components, and their least and greatest strength in units of the detection limit.
USUAL = (400, 50, 4, 3, 12)
KINDS = {
    "equal noise": USUAL,
    "uneven columns": USUAL,
    "uneven rows": USUAL,
    "heavy tails": USUAL,
    "weak components": (400, 50, 4, 1, 3),
    "strong components": (400, 50, 4, 50, 500),
    "wide": (60, 400, 3, 3, 12),
    "four columns": (500, 4, 2, 50, 200),
    "crowded": (400, 20, 13, 30, 200),
}


def plant(kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A noisy table and the truth under it."""
    rng, shape = np.random.default_rng(seed), KINDS[kind][:2]
    noise = rng.standard_t(4, shape) / 2**0.5 if kind == "heavy tails" else rng.normal(size=shape)
    if kind == "uneven columns":
        noise *= planted.spread(rng, shape[1], 5) / 1.5
    if kind == "uneven rows":
        noise *= planted.spread(rng, shape[0], 4)[:, None] / 1.2
    truth = planted.signal(rng, *KINDS[kind]) + rng.uniform(-9, 9, shape[1])
    return truth + noise, truth


def best_hard_cut(noisy: np.ndarray, truth: np.ndarray) -> float:
    """The least error of any truncated PCA, centred or standardised."""
    mean, errors = noisy.mean(axis=0), []
    for scale in (1, noisy.std(axis=0)):
        left, sizes, axes = np.linalg.svd((noisy - mean) / scale, full_matrices=False)
        cuts = ((left[:, :m] * sizes[:m]) @ axes[:m] * scale + mean for m in range(len(sizes) + 1))
        errors += [np.square(cut - truth).sum() for cut in cuts]
    return min(errors)


def ratio(noisy: np.ndarray, truth: np.ndarray) -> float:
    return np.square(dg.denoise(noisy) - truth).sum() / best_hard_cut(noisy, truth)


if __name__ == "__main__":
    for kind in KINDS:
        ratios = [ratio(*plant(kind, seed)) for seed in range(TABLES)]
        print(f"{kind:<20} median {np.median(ratios):.3f}   worst {max(ratios):.3f}")
