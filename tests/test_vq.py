import numpy as np
import pytest
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from asr.vq import Codebook, lbg


@pytest.mark.parametrize("offset", [0, 1e4])
def test_quantizing_agrees_with_scipy(rng, offset):
    vectors, codewords = rng.normal(offset, size=(3000, 5)), rng.normal(offset, size=(37, 5))
    expected, distances = vq(vectors - offset, codewords - offset)
    assert (Codebook(codewords).quantize(vectors) == expected).all()
    assert Codebook(codewords).distortion(vectors) == pytest.approx((distances**2).mean())


@pytest.mark.parametrize("size", [1, 2, 3, 5, 8])
def test_planted_clusters_are_found(rng, size):
    centres = rng.normal(scale=30, size=(size, 4))
    found = lbg(centres.repeat(200, axis=0) + rng.normal(size=(200 * size, 4)), size)
    assert np.allclose(found.codewords[found.quantize(centres)], centres, atol=0.3)


def test_any_size_leaves_no_cell_empty_and_rivals_k_means(rng):
    vectors = rng.standard_t(3, size=(3000, 3)).astype(np.float32)
    codebook = lbg(vectors, 45)
    assert len(set(codebook.quantize(vectors))) == 45
    best = KMeans(45, n_init=2, random_state=0).fit(vectors).inertia_ / len(vectors)
    assert codebook.distortion(vectors) < 1.15 * best


@pytest.mark.parametrize("vectors", [[[1.0, 2.0]], [[0.0]] * 50 + [[1.0], [5.0]]])
def test_fewer_distinct_vectors_than_codewords(vectors):
    codebook = lbg(vectors, 16)
    assert len(codebook) == 16
    assert codebook.distortion(vectors) == 0


def test_bad_input():
    for vectors, size in (([[np.nan]], 1), ([], 1), ([[1.0]], 0)):
        with pytest.raises(ValueError, match=r"NaN|shape|size"):
            lbg(vectors, size)
