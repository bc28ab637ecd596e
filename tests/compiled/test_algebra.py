import numba
import numpy as np
import pytest

from dlcv_stream.compiled import registers
from dlcv_stream.compiled.eigen import eigenpairs
from dlcv_stream.compiled.matrices import adjoint, hermitian_product, product
from dlcv_stream.simulation import gaussian

rng = np.random.default_rng(0)


@numba.njit
def decomposed(matrix):
    return eigenpairs(matrix, 1e-13)


@numba.njit
def products(a, b):
    return product(a, b), hermitian_product(a, adjoint(a))


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 5), (5, 7, 3), (8, 129, 4), (33, 300, 17)])
def test_products_equal_numpy(shape):
    a, b = gaussian(rng, *shape[:2]), gaussian(rng, *shape[1:])
    plain, gram = products(a, b)
    np.testing.assert_allclose(plain, a @ b, atol=1e-12)
    np.testing.assert_allclose(gram, a @ a.conj().T, atol=1e-11)


@pytest.mark.parametrize("many", [False, True])
def test_both_sides_are_summed_whatever_the_registers(monkeypatch, many):
    monkeypatch.setattr(registers, "MANY_REGISTERS", many)
    loop = registers.on_both_sides(lambda sums, k, side, terms, factor: sums + factor * terms[side, k])
    terms = rng.normal(size=(2, 9))
    found = numba.njit(lambda terms: loop(1.0, 2.0, 7, (terms, 3.0)))(terms)
    np.testing.assert_allclose(found, [1, 2] + 3 * terms[:, :7].sum(1))
    halves = registers.in_halves(lambda sums, k, terms: sums + terms[0, k])
    assert sum(numba.njit(lambda terms: halves(0.0, 0.0, 7, (terms,)))(terms)) == pytest.approx(terms[0, :7].sum())


SPECTRA = {
    "spread": lambda n: np.geomspace(1, 1e-11, n),
    "equal": lambda n: np.ones(n),
    "clustered": lambda n: 1 + 1e-12 * np.arange(n),
    "deficient": lambda n: 1e40 * (np.arange(n) <= n // 2),
}


@pytest.mark.parametrize("size", [1, 2, 3, 4, 9, 32, 65])
@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("basis", ["random", "identity"])
def test_eigenpairs_recover_a_known_spectrum(size, spectrum, basis):
    true = SPECTRA[spectrum](size)
    rotation = np.linalg.qr(gaussian(rng, size, size))[0] if basis == "random" else np.eye(size, dtype=complex)
    matrix = (rotation * true) @ rotation.conj().T
    values, vectors = decomposed(matrix)
    np.testing.assert_allclose(values, np.sort(true[true > 0])[::-1], rtol=0, atol=1e-14 * true.max())
    np.testing.assert_allclose(vectors.conj().T @ vectors, np.eye(len(values)), atol=1e-13)
    np.testing.assert_allclose((vectors * values) @ vectors.conj().T, matrix, atol=1e-13 * true.max())
