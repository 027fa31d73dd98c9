"""The worked examples of the article that defines effective dimension."""

import numpy as np
import pytest
from planting import WORKED, with_spectrum

import dimgauge as dg


def test_errors_and_dimensions_of_the_worked_spectrum():
    spectrum = dg.Spectrum.from_eigenvalues([50, 25, 15, 5, 5])
    assert spectrum.total_variance == 100
    assert spectrum.errors == pytest.approx([1, 0.5, 0.25, 0.1, 0.05, 0])
    assert [spectrum.dimension(error=e) for e in (0.1, 0.05, 0.01, 0)] == [3, 4, 5, 5]
    assert [spectrum.dimension(variance=v) for v in (0.9, 0.95, 1)] == [3, 4, 5]


def test_three_large_eigenvalues_among_a_hundred():
    data = with_spectrum([100, 40, 10, *[0.01] * 97], rows=300)
    found = {name: dg.estimate(data, name, scale="center").value for name in ("rank", "effective", "elbow")}
    assert found == {"rank": 100, "effective": 3, "elbow": 3}


def test_three_features_of_one_factor_need_more_components_as_noise_grows():
    rng = np.random.default_rng(0)
    clean, noise = rng.standard_normal((2000, 1)) * [1, 2, -1], rng.standard_normal((2000, 3))
    assert [dg.estimate(clean + level * noise).value for level in (0.1, 1)] == [1, 3]


@pytest.mark.parametrize("name", ["stable_rank", "participation_ratio", "entropy", "rankme"])
def test_spread_measures_count_equal_eigenvalues_and_near_one_for_a_dominant_one(name):
    assert dg.estimate(with_spectrum([3.0] * 4, columns=9), name, scale="center").value == pytest.approx(4)
    assert dg.estimate(with_spectrum([1e8, 1, 1]), name, scale="center").value == pytest.approx(1, abs=0.01)


def test_a_circle_is_linearly_two_and_intrinsically_one():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    analysis = dg.analyze(np.column_stack([np.cos(angle), np.sin(angle)]))
    assert (analysis.dimension(), round(analysis.estimates["intrinsic"].value)) == (2, 1)
    assert "curved" in {note.code for note in analysis.notes}


def test_grams_or_kilograms_change_the_centred_answer_but_not_the_default():
    rng = np.random.default_rng(0)
    kilograms = rng.normal([1.7, 0.7], [0.1, 0.1], (300, 2))
    grams = kilograms * [1, 1000]
    assert [dg.estimate(data, scale="center").value for data in (kilograms, grams)] == [2, 1]
    assert [dg.estimate(data).value for data in (kilograms, grams)] == [2, 2]


def test_without_centring_the_first_component_describes_the_mean():
    data = with_spectrum() + 100
    assert dg.fit(data, scale="raw", components=1).components[0] == pytest.approx([5**-0.5] * 5, abs=0.01)


def test_reconstruction_error_is_the_sum_of_the_dropped_eigenvalues():
    data = with_spectrum() + 3
    for count in range(6):
        model = dg.fit(data, components=count, scale="center")
        assert ((data - model.reconstruct(data)) ** 2).sum() / 199 == pytest.approx(
            WORKED[count:].sum(), abs=1e-9
        )


def test_a_column_that_averages_two_others_gives_a_zero_eigenvalue():
    legacy = np.random.RandomState(123)
    x, y = legacy.normal(size=1000), legacy.normal(size=1000)
    data = np.column_stack([x, y, (x + y) / 2])
    model = dg.fit(data, scale="raw", threshold=0.1)
    assert model.spectrum.eigenvalues == pytest.approx(
        [1.4018930165258354, 0.9841864212968794, 0], rel=1e-13, abs=0
    )
    assert model.n_components == dg.estimate(data, "threshold", scale="raw", threshold=0.1).value == 2
