import os
import subprocess
import sys

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.simulation import Link
from tests.oracles import arrays, error_db, random_link

FRAME = next(Link(8, 2, 16, snr=20, pilots="random").frames(seed=1))
X, Y, DATA = arrays(FRAME)
with_and_without_decisions = pytest.mark.parametrize("options", [{}, {"constellation": "qpsk"}])


@with_and_without_decisions
@pytest.mark.parametrize("scale", [1e-9, 1e9, 1e-30, 1e30])
def test_the_scale_of_the_input_does_not_matter(scale, options):
    scaled = dlcv.equalize(X, Y * np.float32(scale), DATA * np.float32(scale), **options)
    np.testing.assert_allclose(scaled.symbols, dlcv.equalize(X, Y, DATA, **options).symbols, atol=1e-4)


@with_and_without_decisions
@pytest.mark.parametrize(
    "link", [Link(8, 2, 16, snr=20), Link(8, 2, 16, snr=20, pilots="random"), Link(8, 2, 2, snr=20)]
)
@pytest.mark.parametrize("extra", [0, 1], ids=["dead", "duplicated"])
def test_a_dead_or_duplicated_antenna_costs_little(link, extra, options):
    frames = list(link.frames(20))
    truth = [frame.tx_data for frame in frames]
    plain = [dlcv.equalize(*arrays(frame), **options).symbols for frame in frames]
    padded = [
        dlcv.equalize(x, np.vstack([y, extra * y[:1]]), np.vstack([data, extra * data[:1]]), **options).symbols
        for x, y, data in map(arrays, frames)
    ]
    assert error_db(padded, truth) < error_db(plain, truth) + 0.8


@with_and_without_decisions
@pytest.mark.parametrize("shape", [(1, 1, 4), (4, 2, 2), (4, 2, 12), (16, 4, 8)])
def test_noiseless_single_precision_is_exact_and_finite(shape, options):
    frame = next(Link(*shape, snr=300).frames())
    out = dlcv.equalize(*arrays(frame), **options)
    assert error_db(out.symbols, frame.tx_data) < -50
    assert out.status == "ok"
    assert np.all((out.noise_var >= 0) & (out.noise_var < 1e-3))


@with_and_without_decisions
@pytest.mark.parametrize("pilots", ["dft", "random"])
def test_a_jammer_60_db_above_the_signal_is_cancelled(pilots, options):
    frames = list(Link(8, 2, 24, snr=20, pilots=pilots, jammers=1, jnr=80, correlation=0).frames(20))
    symbols = [dlcv.equalize(*arrays(frame), **options).symbols for frame in frames]
    assert error_db(symbols, [frame.tx_data for frame in frames]) < -21


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        read_only,
        unaligned,
        lambda a: a.astype(a.dtype.newbyteorder()),
        lambda a: a.repeat(2, 1)[:, ::2],
    ],
)
def test_memory_layout_does_not_matter(layout, dtype):
    parts = [part.astype(dtype) for part in (X, Y, DATA)]
    out = dlcv.equalize(*map(layout, parts))
    np.testing.assert_array_equal(out.symbols, dlcv.equalize(*parts).symbols)
    assert out.symbols.dtype == dtype


@pytest.mark.parametrize(("given", "returned"), [("f4", "f4"), ("f8", "f8"), ("i2", "f4"), ("i4", "f8")])
def test_real_input_gives_real_symbols(given, returned):
    rng = np.random.default_rng(0)
    sent = rng.choice([-1, 1], 120)
    received = (300 * rng.normal(size=(3, 1)) * sent + 10 * rng.normal(size=(3, 120))).astype(given)
    for constellation in (None, "bpsk"):
        out = dlcv.equalize(sent[:20], received[:, :20], received[:, 20:], constellation=constellation)
        assert out.symbols.dtype == returned
        assert error_db(out.symbols, sent[20:]) < -20


@with_and_without_decisions
@pytest.mark.parametrize("threads", [1, 3])
def test_a_batch_equals_its_links_one_by_one(options, threads):
    frames = list(Link(8, 2, 16, 600, pilots="random", correlation=0).frames(12))
    x, y, data = (np.reshape(part, (3, 4, *part[0].shape)) for part in zip(*map(arrays, frames), strict=True))
    data[1, 2, 0, 5] = np.nan
    batch = dlcv.equalize(x, y, data, threads=threads, **options)
    for index in np.ndindex(3, 4):
        single = dlcv.equalize(x[index], y[index], data[index], **options)
        for name in ("symbols", "gamma", "method", "status", "gain", "noise_var", "weights"):
            np.testing.assert_array_equal(getattr(batch, name)[index], getattr(single, name))
    assert batch.status[1, 2] == "non-finite"
    assert (batch.status == "ok").sum() == 11


def test_pilots_broadcast_over_some_axes():
    rng = np.random.default_rng(0)
    x, y, data, _ = map(np.array, zip(*(random_link(rng, 4, 2, 8) for _ in range(3)), strict=True))
    out = dlcv.equalize(x, np.stack([y, y]), np.stack([data, data]))
    np.testing.assert_array_equal(out.symbols[1], dlcv.equalize(x, y, data).symbols)


@pytest.mark.parametrize(
    ("arguments", "options", "named"),
    [
        ((X[:, :5], Y, DATA), {}, "rx_pilots"),
        ((X, Y, DATA[:3]), {}, "rx_data"),
        ((X, Y, "text"), {}, "rx_data"),
        ((X, [[1, 2], [3]], DATA), {}, "rx_pilots"),
        ((1, Y, DATA), {}, "pilots"),
        ((X[:, :0], Y[:, :0], DATA), {}, "pilots"),
        ((np.stack([X] * 3), np.stack([Y] * 2), np.stack([DATA] * 2)), {}, "pilots"),
        ((X, np.zeros((2000, 16)), DATA), {}, "rx_pilots.*limit"),
        ((X, Y, DATA), {"method": "best"}, "method.*temporal"),
        ((X, Y, DATA), {"method": "fixed"}, "gamma"),
        ((X, Y, DATA), {"method": "fixed", "gamma": np.nan}, "gamma"),
        ((X, Y, DATA), {"gamma": 1}, "gamma"),
        ((X, Y, DATA), {"memory": 1.5}, "memory"),
        ((X, Y, DATA), {"memory": [1]}, "memory"),
        ((X, Y, DATA), {"threads": 0}, "threads"),
        ((X, Y, DATA), {"llrs": True}, "constellation"),
        ((X, Y, DATA), {"constellation": "32apsk"}, "constellation.*bpsk, qpsk"),
        ((X, Y, DATA), {"constellation": []}, "constellation"),
        ((X, Y, DATA), {"constellation": [1]}, "constellation"),
        ((X, Y, DATA), {"constellation": [1, 1]}, "constellation"),
        ((X, Y, DATA), {"constellation": [1, np.inf]}, "constellation"),
        ((X, Y, DATA), {"constellation": ["qpsk"] * 3}, "constellation"),
        ((X, Y, DATA), {"constellation": [1, -1, 1j], "bits": True}, "power of two"),
    ],
)
def test_errors_name_the_argument(arguments, options, named):
    with pytest.raises(ValueError, match=named):
        dlcv.equalize(*arguments, **options)


def test_every_small_shape_gives_finite_results():
    rng = np.random.default_rng(0)
    for _ in range(600):
        antennas, layers, length, data_length = rng.integers([1, 1, 1, 0], [7, 5, 9, 12])
        equalizer = dlcv.Equalizer(constellation=rng.choice([None, "bpsk", "16qam"]), shrinkage=rng.random() < 0.3)
        for _ in range(3):
            x, y, data, _ = random_link(rng, antennas, layers, length, data_length, 10 ** rng.uniform(-9, 1))
            out = equalizer.process(dlcv.Frame(x * (rng.random((layers, 1)) < 0.9), y, data))
            assert out.symbols.shape == (layers, data_length)
            assert np.isfinite(out.symbols).all() and np.isfinite(out.gain).all() and np.isfinite(out.gamma)
            assert np.all(out.noise_var >= 0)


def test_kernels_compile_where_no_cache_is_writable(tmp_path):
    """Even root cannot make a folder beneath a plain file."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "user.py").write_text(
        "from dlcv_stream.compiled.jit import entry\n@entry\ndef double(x):\n    return 2 * x\nprint(double(21))\n"
    )
    blocked = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(tmp_path / "__pycache__" / "x"))
    done = subprocess.run(
        [sys.executable, tmp_path / "user.py"], env=os.environ | blocked, capture_output=True, text=True
    )
    assert done.stdout == "42\n", done.stderr
