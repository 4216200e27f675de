import numpy as np
from scipy import stats

from sapwood.kernels.jit import kernel
from sapwood.kernels.random import below, mix, normal, uniform


@kernel
def draws(seed, stream, count):
    state, out = np.empty(1, np.uint64), np.empty((3, count))
    state[0] = mix(seed, stream)
    for k in range(count):
        out[0, k], out[1, k], out[2, k] = uniform(state), normal(state), below(state, 7)
    return out


def test_the_generator_is_splitmix64():
    state = np.zeros(1, np.uint64)
    published = [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]
    assert [uniform(state), uniform(state)] == [(word >> 11) / 2**53 for word in published]


def test_draws_follow_their_distributions():
    uniforms, normals, integers = draws(1, 0, 50_000)
    assert stats.kstest(uniforms, "uniform").pvalue > 0.001
    assert stats.kstest(normals, "norm").pvalue > 0.001
    assert set(integers) == set(range(7))
    assert stats.chisquare(np.bincount(integers.astype(int))).pvalue > 0.001


def test_a_stream_repeats_and_shares_nothing_with_its_neighbours():
    streams = [draws(seed, stream, 1000)[0] for seed in range(5) for stream in range(5)]
    np.testing.assert_array_equal(streams[0], draws(0, 0, 1000)[0])
    assert len(np.unique(streams)) == 25_000
