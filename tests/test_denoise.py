"""Denoising, against planted truth."""

import numpy as np
import pandas as pd
import pytest
from denoise import KINDS, plant, ratio

import dimgauge as dg
from dimgauge.core.spectrum import Spectrum
from dimgauge.methods.shrinkage import kept_shares


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_it_beats_the_best_hard_cut(kind, seed):
    assert ratio(*plant(kind, seed)) <= 1


def test_the_shrinker_is_the_published_one():
    # Unit noise in 1001 by 251 cells, under one component at y = 2.
    rows, columns = 1001, 251
    spectrum = Spectrum.from_eigenvalues([4.0] + [1000 / 1001] * 250)
    aspect = columns / rows
    assert kept_shares(spectrum, 5, rows, columns).size == 1
    assert kept_shares(spectrum, 1, rows, columns) == pytest.approx(
        np.sqrt((3 - aspect) ** 2 - 4 * aspect) / 4
    )


def test_units_do_not_matter():
    noisy, truth = plant("equal noise", 0)
    units = 10 ** np.linspace(-4, 4, 50)
    error = np.square(dg.denoise(noisy * units) / units - truth).sum()
    assert error <= 1.03 * np.square(dg.denoise(noisy) - truth).sum()


@pytest.mark.parametrize("kind", ["equal noise", "wide", "strong components"])
def test_gaps_are_filled_with_the_signal(kind):
    noisy, truth = plant(kind, 1)
    gaps = np.random.default_rng(0).random(noisy.shape) < 0.1
    clean = dg.denoise(np.where(gaps, np.nan, noisy))
    assert np.square(clean - truth).sum() <= 1.25 * np.square(dg.denoise(noisy) - truth).sum()


@pytest.mark.parametrize("shape", [(100, 10, 3), (100, 5, 3), (10, 40, 2), (50, 2, 1)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_data_without_noise_is_kept(shape, dtype):
    rng = np.random.default_rng(0)
    exact = (rng.normal(size=(shape[0], shape[2])) @ rng.normal(size=(shape[2], shape[1]))).astype(dtype)
    clean = dg.denoise(exact)
    assert clean.dtype == dtype and np.allclose(clean, exact, atol=1e-5)


def test_pure_noise_and_constants_become_their_means():
    noise = np.random.default_rng(0).normal(size=(300, 20))
    assert np.abs(dg.denoise(noise) - noise.mean(axis=0)).max() < 0.3
    assert (dg.denoise(np.full((5, 3), 0.1)) == 0.1).all()


def test_one_column_is_refused_rather_than_flattened():
    with pytest.raises(dg.InputError, match="at least two"):
        dg.denoise(np.arange(20.0)[:, None] ** 2)


def test_a_frame_keeps_its_order_its_index_and_its_other_columns():
    noisy, _ = plant("equal noise", 0)
    frame = pd.DataFrame(noisy, index=np.arange(400)[::-1]).add_prefix("x")
    others = {"label": "007", "y": np.arange(400) % 7, "fixed": 3, "blank": np.nan}
    for name, values in others.items():
        frame.insert(5, name, values)
    clean = dg.denoise(frame, target="y")
    assert list(clean) == list(frame)
    pd.testing.assert_frame_equal(clean[list(others)], frame[list(others)])
    assert np.allclose(clean.drop(columns=list(others)), dg.denoise(noisy))


def test_a_column_that_is_flattened_is_named_in_a_warning():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((500, 1)) * [3, 3, 3, 3, 3, 0] + rng.standard_normal((500, 6))
    with pytest.warns(UserWarning, match="Little but the mean is left of 5"):
        dg.denoise(values)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("columns", "rank"), [(3, 2), (6, 4), (10, 8)])
def test_nearly_full_rank_is_not_made_noisier(columns, rank):
    for rng in map(np.random.default_rng, range(10)):
        truth = rng.standard_normal((400, rank)) @ rng.standard_normal((rank, columns))
        noise = 0.3 * rng.standard_normal(truth.shape)
        assert np.square(dg.denoise(truth + noise) - truth).sum() < np.square(noise).sum()
