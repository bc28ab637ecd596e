"""The grid receiver, beside receivers that know the channel and the noise."""

import numpy as np
import pytest

import dlcv_stream as dlcv
from benchmarks import grids as benchmark
from benchmarks import wifi
from benchmarks.slots import fading, known_channel, slot_on
from dlcv_stream.simulation import gaussian
from tests.oracles import error_db

QPSK = dlcv.constellation_points("qpsk")


def behind(out, slot, covariances, where=True):
    """dB by which the typical error is above that of the linear receiver that knows everything."""
    symbols, variances = known_channel(slot, covariances)
    where = ~slot.mask & where
    ours, limit = (np.mean((abs(each - slot.sent) ** 2 / variances)[:, where]) for each in (out.symbols, symbols))
    return 10 * np.log10(ours / limit)


def dishonesty(out, slot, where=True):
    where = ~slot.mask & where
    return abs(10 * np.log10(np.mean(abs(out.symbols - slot.sent)[:, where] ** 2 / out.noise_var[:, where])))


def equalized(slot, constellation="qpsk", **options):
    return dlcv.equalize_grid(*slot[:3], constellation=constellation, unbiased=True, **options)


@pytest.mark.parametrize("snr", [8, 35])
@pytest.mark.parametrize("pattern", ["cover codes", "combs", "shifts", "random", "scattered", "preamble", "tones"])
def test_any_pattern_comes_near_the_known_channel(pattern, snr):
    rng = np.random.default_rng(snr)
    slot = slot_on(rng, fading(rng, (4, 2, 14, 120), 0.008, 0.0005), snr, "16qam", pattern)
    linear, pilots = (equalized(slot, "16qam", cancel=False, decisions=on) for on in (True, False))
    noise = 10 ** (-snr / 10) * np.eye(4)
    assert behind(linear, slot, noise) < 0.7 and dishonesty(linear, slot) < 0.6
    assert behind(linear, slot, noise) < behind(pilots, slot, noise) + 0.05
    assert linear.slot_status == "ok" and set(linear.status[~slot.mask.all(0)]) == {"ok"}


@pytest.mark.parametrize(("spread", "doppler"), [(0.001, 0), (0.03, 0.0004), (0.009, 0.007), (0, 0)])
@pytest.mark.parametrize("shape", [(1, 1), (8, 4)])
def test_1024qam_has_no_error_floor(shape, spread, doppler):
    rng = np.random.default_rng(1)
    slot = slot_on(rng, fading(rng, (*shape, 14, 96), spread / shape[1], doppler), 45, "1024qam")
    out = equalized(slot, "1024qam", cancel=False)
    assert behind(out, slot, 10**-4.5 * np.eye(shape[0])) < 1.2


def test_without_noise_the_error_is_that_of_the_arithmetic():
    rng = np.random.default_rng(0)
    slot = slot_on(rng, fading(rng, (4, 2, 14, 48), 0), 400)
    for scale in (1e-100, 1, 1e100):
        out = equalized(slot._replace(grid=scale * slot.grid))
        assert out.slot_status == "ok" and error_db(out.symbols[:, ~slot.mask], slot.sent[:, ~slot.mask]) < -70


def test_each_layer_has_its_own_delay_offset_and_constellation():
    rng, delays, offsets = np.random.default_rng(2), np.array([0.05, -0.02]), np.array([0.025, -0.01])
    turns = offsets[:, None, None] * np.arange(14)[:, None] - delays[:, None, None] * np.arange(96)
    names = ["64qam", "qpsk"]
    slot = slot_on(rng, fading(rng, (4, 2, 14, 96), 0.0005) * np.exp(2j * np.pi * turns), 20, names)
    out = equalized(slot, names, bits=True, llrs=True)
    assert behind(out, slot, 0.01 * np.eye(4)) < 0.2 and error_db(out.channel, slot.channel) < -33
    assert out.mean_delay == pytest.approx(delays, abs=2e-3) and out.carrier_offset == pytest.approx(offsets, abs=5e-4)
    assert out.noise.mean() == pytest.approx(0.01, rel=0.1)
    assert out.llrs.shape == (2, 14, 96, 6) and not out.llrs[1, ..., 2:].any() and not out.llrs[:, slot.mask].any()
    np.testing.assert_array_equal(out.bits[1, ~slot.mask, 1], slot.sent[1, ~slot.mask].imag < 0)


def test_pi_over_2_bpsk_follows_3gpp():
    rng = np.random.default_rng(3)
    grid, sent, mask, channel = slot_on(rng, fading(rng, (2, 1, 14, 25)), 15)
    bits = rng.integers(0, 2, (~mask).sum())
    sent[0, ~mask] = np.exp(0.5j * np.pi * (np.arange(len(bits)) % 2)) * (1 - 2 * bits) * (1 + 1j) / 2**0.5
    grid = channel[:, 0] * sent + 0.05 * gaussian(rng, *grid.shape)
    out = dlcv.equalize_grid(grid, sent, mask, constellation="pi/2-BPSK", bits=True, bytes=True)
    assert out.slot_status == "ok" and error_db(out.symbols[:, ~mask], sent[:, ~mask]) < -20
    assert out.bits[0, ~mask, 0].tolist() == bits.tolist() and out.bytes[0].tolist() == np.packbits(bits).tolist()
    with pytest.raises(ValueError, match="is for grids"):
        dlcv.equalize([1, -1], [1, -1], [1], constellation="pi/2-bpsk")


@pytest.mark.parametrize("hit", [np.s_[:], np.s_[:, 24:60], np.s_[5:9], np.s_[:3], np.s_[6:11, 48:]])
@pytest.mark.parametrize(("snr", "inr"), [(8, 20), (25, 30)])
def test_an_interferer_is_nulled_where_it_is(hit, snr, inr):
    rng, where = np.random.default_rng(4), np.zeros((14, 96), bool)
    slot, where[hit] = slot_on(rng, fading(rng, (6, 2, 14, 96), 0.004, 0.001), snr, "16qam"), True
    jammer = fading(rng, (6, 1, 14, 96), 0.002)[:, 0] * where * 10 ** ((inr - snr) / 20)
    slot = slot._replace(grid=slot.grid + jammer * gaussian(rng, 14, 96))
    covariances = np.einsum("nsf,ksf->sfnk", jammer, jammer.conj()) + 10 ** (-snr / 10) * np.eye(6)
    out = equalized(slot, "16qam")
    assert behind(out, slot, covariances, where) < 3.5 and dishonesty(out, slot, where) < 1
    assert where.all() or behind(out, slot, covariances, ~where) < 1.2


@pytest.mark.parametrize("hit", [np.s_[5:9], np.s_[1:4], np.s_[6:11, 48:]])
def test_an_interferer_far_above_the_signal_turns_no_symbol(hit):
    rng, where = np.random.default_rng(4), np.zeros((14, 96), bool)
    where[hit] = True
    for _ in range(4):
        slot = slot_on(rng, fading(rng, (6, 2, 14, 96), 0.004, 0.001), 30, "16qam")
        slot.grid[:] += 6 * fading(rng, (6, 1, 14, 96), 0.002)[:, 0] * where * gaussian(rng, 14, 96)
        assert error_db(equalized(slot, "16qam").symbols[:, ~slot.mask], slot.sent[:, ~slot.mask]) < -23


@pytest.mark.parametrize("hit", ["everywhere", "some blocks", "a pilot symbol"])
def test_a_fading_interferer_far_above_the_noise_costs_one_antenna(hit):
    behind, honesty = benchmark.jammed_errors(4, 2, "16qam", 18, 50, hit, slots=6, seed=2)
    assert behind < 1 and abs(honesty) < 1


def test_decisions_that_confirm_a_wrong_null_do_not_flatter_it():
    assert benchmark.jammed_errors(8, 2, "64qam", 28, 30, "data alone", slots=8, seed=2)[1] < 2


def test_an_interferer_on_the_data_is_not_taken_for_its_power():
    rng = np.random.default_rng(0)
    slot = slot_on(rng, fading(rng, (4, 2, 14, 96), 0.004), 20, "16qam")
    slot.grid[:, 5:9] += 20 * fading(rng, (4, 1, 4, 96), 0.002)[:, 0] * gaussian(rng, 4, 96)
    out = dlcv.equalize_grid(*slot[:3])
    assert out.power == pytest.approx([1, 1], abs=0.1) and error_db(out.symbols[:, 5:9], slot.sent[:, 5:9]) < -7


def test_an_interferer_on_some_blocks_does_not_hide_a_weak_layer():
    rng, where = np.random.default_rng(0), np.arange(96) // 36 == 1
    for _ in range(12):
        slot = slot_on(rng, fading(rng, (8, 2, 14, 96), 0.003, 0.007), -1, "16qam")
        slot.grid[:] += 11 * fading(rng, (8, 1, 14, 96), 0.003, 0.007)[:, 0] * where * gaussian(rng, 14, 96)
        assert behind(equalized(slot, "16qam"), slot, 10**0.1 * np.eye(8), ~where) < 1.5


def test_width_fixes_the_subcarriers_that_share_the_noise():
    rng = np.random.default_rng(5)
    slot = slot_on(rng, fading(rng, (4, 1, 14, 96)), 20)
    slot.grid[..., 48:] += 0.3 * gaussian(rng, 4, 14, 48)
    chosen, fixed = equalized(slot), equalized(slot, width=24)
    assert (chosen.width, fixed.width) == (48, 24) and len(np.unique(fixed.noise)) == 4
    assert chosen.noise[0, [0, -1]] == pytest.approx([0.01, 0.1], rel=0.2)


def test_a_neighbour_cell_does_not_mislead_the_delay():
    rng = np.random.default_rng(6)
    for _ in range(5):
        slot, neighbour = (slot_on(rng, fading(rng, (8, layers, 14, 144)), snr) for layers, snr in ((2, 4), (1, 200)))
        jammer = 10 ** (11 / 20) * neighbour.channel[:, 0]
        slot = slot._replace(grid=slot.grid + jammer * neighbour.sent)
        covariances = np.einsum("nsf,ksf->sfnk", jammer, jammer.conj()) + 10**-0.4 * np.eye(8)
        out = equalized(slot)
        assert behind(out, slot, covariances) < 3 and dishonesty(out, slot) < 1


@pytest.mark.parametrize("place", [np.s_[:, 6], np.s_[:, :, 30], np.s_[:, 2, 40], np.s_[:, 11]])
def test_on_one_antenna_what_is_hit_is_marked_and_spoils_nothing_else(place):
    rng, where = np.random.default_rng(7), np.zeros((1, 14, 72), bool)
    slot, where[place] = slot_on(rng, np.exp(-0.1j * np.arange(72)) * np.ones((1, 1, 14, 1)), 20), True
    slot.grid[where] += 3 * gaussian(rng, where.sum())
    out = equalized(slot)
    assert behind(out, slot, 0.01 * np.eye(1), ~where[0]) < 0.5 and dishonesty(out, slot, ~where[0]) < 1
    assert not (where[0] & ~slot.mask).any() or out.noise_var[where & ~slot.mask].mean() > 3


def test_cancellation_beats_the_linear_receiver_that_knows_the_channel():
    rng = np.random.default_rng(8)
    slot = slot_on(rng, fading(rng, (4, 4, 14, 96), 0.004), 17, "16qam")
    points, data = dlcv.constellation_points("16qam"), ~slot.mask

    def errors(symbols):
        return np.mean(points[abs(symbols[:, data, None] - points).argmin(-1)] != slot.sent[:, data])

    out, linear = equalized(slot, "16qam"), equalized(slot, "16qam", cancel=False)
    assert errors(out.symbols) < 0.7 * errors(known_channel(slot, 10**-1.7 * np.eye(4))[0])
    assert out.cancelled.all() and not linear.cancelled.any()


@pytest.mark.parametrize("impairment", [(0, 0), (0.03, 3)])
@pytest.mark.parametrize("link", [("qpsk", 6), ("64qam", 28)])
def test_with_pilot_tones_it_is_ahead_of_a_common_phase(link, impairment):
    rival, on_pilots, ours = benchmark.tone_errors(*link, *impairment, slots=6, seed=1)
    assert ours < on_pilots + 0.05 and on_pilots < rival - 0.7


def test_decisions_follow_the_phase_where_there_are_no_tones():
    rng = np.random.default_rng(9)
    phases = (0.02 * rng.normal(size=(2, 1)) + 0.04 * rng.normal(size=(2, 200))).cumsum(1)
    slot = slot_on(rng, fading(rng, (4, 2, 200, 48)) * np.exp(1j * phases)[..., None], 18, "16qam", "preamble")
    assert behind(equalized(slot, "16qam", cancel=False), slot, 10**-1.8 * np.eye(4)) < 0.3


def test_a_wrong_constellation_is_a_mismatch():
    rng = np.random.default_rng(10)
    slot = slot_on(rng, fading(rng, (2, 1, 14, 96)), 25, "16qam")
    out, plain = equalized(slot, "qpsk"), equalized(slot, None)
    assert out.slot_status == "mismatch" and plain.slot_status == "ok"
    assert out.noise_var.sum() > (abs(out.symbols - slot.sent)[:, ~slot.mask] ** 2).sum()


@pytest.mark.parametrize("decisions", [False, True])
def test_a_senders_distortion_is_counted(decisions):
    rng = np.random.default_rng(10)
    slot = slot_on(rng, fading(rng, (4, 2, 14, 96)), 35, "16qam")
    slot.grid[:] += np.einsum("nmsf,msf->nsf", slot.channel, 10 ** (-25 / 20) * gaussian(rng, 2, 14, 96))
    out = equalized(slot, "16qam", decisions=decisions)
    assert error_db(out.symbols[:, ~slot.mask], slot.sent[:, ~slot.mask]) < -22
    assert dishonesty(out, slot) < (1 if decisions else 2)


def test_distortion_of_the_data_alone_is_counted_without_decisions():
    rng = np.random.default_rng(10)
    slot = slot_on(rng, fading(rng, (8, 2, 14, 96)), 35, "16qam")
    assert equalized(slot, "16qam", decisions=False).slot_status == "ok"
    slot.grid[:] += np.einsum("nmsf,msf->nsf", slot.channel, 0.1 * gaussian(rng, 2, 14, 96) * ~slot.mask)
    out = equalized(slot, "16qam", decisions=False)
    assert out.slot_status == "mismatch"
    assert dishonesty(out, slot) < 1


@pytest.mark.parametrize("case", [(32, 2, "16qam", 10, 40, "everywhere"), (8, 2, "64qam", 28, 50, "some blocks")])
def test_a_large_array_does_not_null_its_layers_with_a_strong_interferer(case):
    assert benchmark.jammed_errors(*case, slots=6)[0] < 1


def test_nor_does_it_null_layers_that_only_its_gain_lifts_over_the_floor():
    assert benchmark.jammed_errors(64, 2, "16qam", 6, 35, "a pilot symbol", slots=5)[0] < 1


def test_memory_gains_on_a_still_channel_and_costs_nothing_on_a_fast_one():
    assert np.subtract(*benchmark.memory_errors(0, 0, 2, seed=1)) > 4
    assert np.subtract(*benchmark.memory_errors(0.01, 20, 2, seed=1)) > -0.1


@pytest.mark.parametrize("shape", [(1, 1, 72), (4, 2, 48), (2, 1, 624)])
def test_noise_and_wrong_pilots_are_not_ok(shape):
    noise, wrong, right = benchmark.shares_ok(*shape, slots=25, seed=1)
    assert noise <= 4 and wrong <= 4 and right == 100


def test_64_antennas_on_a_whole_carrier():
    rng = np.random.default_rng(11)
    slot = slot_on(rng, fading(rng, (64, 2, 14, 3276), 0.003), -5)
    out = dlcv.GridEqualizer(slot.mask, constellation="qpsk").process(slot.grid.astype(np.complex64), slot.sent)
    assert out.slot_status == "ok" and error_db(out.symbols[:, ~slot.mask], slot.sent[:, ~slot.mask]) < -12.5


def test_real_wifi_packets_pass_their_checksum(recordings):
    passed, (ours, textbook) = benchmark.packet_figures()
    assert passed == [19, 19] and ours < textbook - 1


@pytest.mark.parametrize("pattern", ["block", "comb"])
def test_guards_dc_and_a_timing_offset(pattern):
    rng, used = np.random.default_rng(0), np.r_[0, np.ones(26), np.zeros(11), np.ones(26)].astype(bool)
    mask = np.zeros((12, 64), bool)
    mask[np.s_[:3] if pattern == "block" else np.s_[:, 1::4]] = True
    mask &= used
    sent = rng.choice(QPSK, (2, 12, 64)) * used
    grid = np.einsum("nm,msk->nsk", gaussian(rng, 4, 2), sent) * np.exp(0.4j * np.fft.fftfreq(64, 1 / 64))
    grid += 0.02 * gaussian(rng, 4, 12, 64)
    out = dlcv.equalize_grid(grid, sent[:, mask], mask, used, constellation="qpsk", bits=True)
    data = used & ~mask
    assert error_db(out.symbols[:, data], sent[:, data]) < -30
    np.testing.assert_array_equal(out.bits[:, data, 0], sent[:, data].real < 0)
    assert not out.symbols[:, ~data].any()
    assert set(out.status[data.any(0)]) == {"ok"}


@pytest.mark.parametrize(("names", "snr"), [("64qam", 32), (["16qam", "qpsk"], 12)])
def test_the_llrs_of_crowded_layers_come_near_those_of_an_exhaustive_search(names, snr):
    rng = np.random.default_rng(12)
    slot = slot_on(rng, np.array([[1, 0.8j], [0.7, 0.9j]])[..., None, None] * np.ones((14, 48)), snr, names)
    first, second = (dlcv.constellation_points(name) for name in np.resize(names, 2).tolist())
    out, linear = (equalized(slot, names, llrs=True, cancel=on) for on in (True, False))
    pairs = out.channel.mean((2, 3)) @ [first.repeat(len(second)), np.tile(second, len(first))]
    likelihoods = np.exp(-(abs(slot.grid[:, ~slot.mask, None] - pairs[:, None]) ** 2).sum(0) * 10 ** (snr / 10))
    width = len(first).bit_length() - 1
    bits = np.arange(len(first))[:, None] >> np.arange(width)[::-1] & 1
    chances = likelihoods.reshape(-1, len(first), len(second)).sum(2)
    exact = np.log(chances @ (1 - bits) + 1e-99) - np.log(chances @ bits + 1e-99)
    signs = 1 - 2 * bits[abs(slot.sent[0, ~slot.mask, None] - first).argmin(1)]
    ours, linear = (each.llrs[0, ~slot.mask, :width] for each in (out, linear))
    best, ours, linear = (np.logaddexp(0, -signs * llrs).mean() for llrs in (exact, ours, linear))
    assert ours - best < linear - ours


def test_real_captures_whose_senders_distort(recordings):
    with np.load(recordings / "renew_ofdm_8x2.npz") as file:
        received, sent = (
            np.concatenate([file[f"{side}pilots"], file[name]], -1)
            for side, name in (("rx_", "rx_data"), ("", "tx_data"))
        )
    used = wifi.DATA
    grid, truth = np.zeros((4, 8, 42, 64), complex), np.zeros((4, 2, 42, 64), complex)
    grid[..., used], truth[..., used] = (
        each[:192].reshape(4, 48, -1, 42).transpose(0, 2, 3, 1) for each in (received, sent)
    )
    mask = np.outer(np.arange(42) < 8, used)
    for constellation, most in ((None, -12.5), ("16qam", -14)):
        out = dlcv.equalize_grid(grid, truth, mask, used, constellation=constellation)
        assert error_db(out.symbols[..., 8:, used], truth[..., 8:, used]) < most


def test_memory_does_not_hide_the_noise_on_the_pilots():
    """The past pays for none of the terms of motion. A fit that thought so would take more and more of them."""
    for seed in range(100):
        rng = np.random.default_rng(seed)
        channel = fading(rng, (3, 2, 14, 48))
        slots = [slot_on(rng, channel, 20, "16qam") for _ in range(4)]
        equalizer = dlcv.GridEqualizer(slots[0].mask, constellation="16qam")
        assert [equalizer.process(*slot[:2]).slot_status for slot in slots] == ["ok"] * 4


def test_pilots_of_uneven_power_spread_no_path_over_the_delays():
    rng, mask = np.random.default_rng(0), np.isin(np.arange(14), [2, 11])[:, None] & np.ones(48, bool)
    for _ in range(10):
        sent = rng.choice(dlcv.constellation_points("16qam"), (2, 14, 48))
        grid = np.einsum("nm,msk->nsk", gaussian(rng, 4, 2), sent) + 0.003 * gaussian(rng, 4, 14, 48)
        out = dlcv.equalize_grid(grid, sent, mask, constellation="16qam")
        assert out.slot_status == "ok" and error_db(out.symbols[:, ~mask], sent[:, ~mask]) < -45
