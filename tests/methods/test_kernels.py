"""The float32 kernels against float64, and against themselves in other batches."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from earwitness.kernels import products
from earwitness.kernels.cholesky import solve_shifted, unpacked
from earwitness.kernels.fourier import power_spectra
from earwitness.kernels.products import chosen_products, combinations, inner_products


def draw(*shape):
    return np.random.default_rng(shape).normal(0.3, 1, shape).astype(np.float32)


def assert_close_to_float64(found, left, right):
    left, right = left.astype(float), right.astype(float)
    assert (np.abs(found - left @ right) <= 1e-6 * (np.abs(left) @ np.abs(right))).all()


@given(st.integers(1, 10), st.integers(1, 70), st.integers(1, 2100))
@example(5, 67, 1025)
@example(4, 8, 2048)
@example(2, 3, 30001)
def test_inner_products_are_accurate_and_the_same_bits_in_any_batch(n, m, dim):
    left, right = draw(n, dim), draw(m, dim + 1)[:, 1:]
    whole = inner_products(left, right)
    assert_close_to_float64(whole, left, right.T)
    assert (inner_products(left[-1:], right[m // 2 :]) == whole[-1:, m // 2 :]).all()
    for count in (1, 3, n * m):
        rows, columns = np.random.default_rng(dim).integers([n, m], size=(count, 2)).T
        assert (chosen_products(left, right, rows, columns) == whole[rows, columns]).all()


@given(st.integers(1, 10), st.integers(1, 70), st.integers(1, 2100))
@example(5, 33, 1025)
@example(3, 2048, 65)
def test_combinations_are_accurate_and_the_same_bits_in_any_batch(n, m, dim):
    weights, rows = draw(n, m), draw(m, dim)
    whole = combinations(weights, rows)
    assert_close_to_float64(whole, weights, rows)
    assert (combinations(weights[-1:], rows) == whole[-1:]).all()


def test_a_few_entries_do_not_pay_for_the_whole_matrix(monkeypatch):
    monkeypatch.delattr(products, "inner_products")
    rows = draw(500, 20)
    found = chosen_products(rows, rows, np.arange(500), np.arange(500))
    assert_allclose(found, (rows**2).sum(axis=1), rtol=1e-6)


def test_products_refuse_what_lies_outside_their_arrays():
    with pytest.raises(ValueError, match="20 and 21"):
        inner_products(draw(3, 20), draw(3, 21))
    with pytest.raises(ValueError, match="20 and 3"):
        combinations(draw(3, 20), draw(3, 20))
    with pytest.raises(IndexError):
        chosen_products(draw(9, 20), draw(9, 20), np.array([9]), np.array([0]))


@given(st.integers(1, 35), st.integers(1, 30))
@example(17, 150)
def test_shifted_systems_equal_lapacks_and_are_the_same_bits_in_any_batch(count, rank):
    roots, targets = draw(count, rank, rank + 2), draw(count, rank)
    packed = (roots @ roots.mT)[:, *np.tril_indices(rank)]
    inverses = np.linalg.inv(np.eye(rank) + unpacked(packed, rank))
    expected, moments = (inverses @ targets[..., None])[..., 0], np.empty_like(packed)
    found = solve_shifted(packed, targets, moments)
    tolerance = 3e-7 * np.linalg.cond(inverses).max()
    assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())
    squares = inverses + expected[:, None] * expected[..., None]
    assert_allclose(unpacked(moments, rank), squares, rtol=0, atol=2 * tolerance * squares.max())
    assert (solve_shifted(packed[-1:], targets[-1:]) == found[-1:]).all()


@pytest.mark.parametrize("size", [16, 32, 256, 512, 2048])
def test_power_spectra_equal_numpys_in_float64_whatever_the_other_frames_hold(size):
    frames = draw(32, size) * np.logspace(-6, 6, 32, dtype="f4")[:, None]
    expected = np.abs(np.fft.rfft(frames.astype(float))) ** 2
    found = power_spectra(frames)
    assert (np.abs(found - expected) <= 1e-6 * expected.max(axis=1, keepdims=True)).all()
    assert (power_spectra(frames[5:21]) == found[5:21]).all()
