"""From raw samples to bytes: acquisition, the front end, taps and the ends of bursts."""

import itertools

import numpy as np
import pytest

import dlcv_stream as dlcv
from dlcv_stream.framing import Framer, Samples, Tag
from dlcv_stream.simulation import Link, gaussian
from tests.oracles import error_db
from tests.radio import PN, QPSK, SYNC, Radio, packets_of, symbols_of

ZADOFF_CHU = {root: np.exp(-1j * np.pi * root * np.arange(63) * np.arange(1, 64) / 63) for root in (1, 25)}
BARKER = np.array([1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1])
WORD = symbols_of(bytes.fromhex(SYNC))
LINKS = {
    "no offset": ({"offsets": (0,)}, {}),
    "the edges of the range": ({"offsets": (0.1, -0.1)}, {}),
    "the widest range": ({"offsets": (0.48, -0.31, 0.2)}, {"max_offset": 0.5}),
    "lengths that differ": ({"sizes": (5, 250)}, {}),
    "dc": ({"dc": 1, "offsets": (0.002,)}, {}),
    "2 samples a symbol": ({"sps": 2}, {}),
    "4.17 samples a symbol": ({"sps": 4.17}, {}),
    "a symbol rate": ({"sps": 48 / 9.6}, {"sps": 1, "symbol_rate": 9600, "sample_rate": 48000}),
    "a center": ({"sps": 8, "offsets": (2.03,)}, {"center": 250, "sample_rate": 1000}),
    "an unknown pulse": ({"sps": 8}, {"rolloff": None}),
    "a slow clock": ({"sizes": (2000, 2000), "count": 2, "ppm": 100}, {}),
    "a fast clock": ({"sizes": (2000, 2000), "count": 2, "ppm": -100, "sps": 2}, {"data_length": 8000}),
    "zadoff-chu": ({"pilots": ZADOFF_CHU[25]}, {}),
    "a repeating preamble": ({"pilots": np.tile(BARKER, 4)}, {}),
    "a tone and a sync word": ({"pilots": np.r_[np.tile([1, -1], 16), BARKER]}, {}),
    "a short word": ({"pilots": WORD}, {}),
    "an echo": ({"echo": 0.6}, {}),
    "a jammed array": ({"antennas": 4, "echo": 0.5, "jammer": 3.2, "offsets": (0.05,), "sizes": (20, 90)}, {}),
    "phase noise on real pilots": ({"linewidth": 4e-3, "offsets": (0.009,), "count": 30}, {}),
    "no noise": ({"snr": 200}, {}),
}


@pytest.mark.parametrize(("link", "options"), LINKS.values(), ids=LINKS)
def test_packets_come_out_whole_with_their_offsets(link, options):
    radio = Radio(**link)
    results = radio.receive(**options)
    assert packets_of(results) == radio.packets
    assert {result.status for result in results} <= ({"ok", "mismatch"} if radio.linewidth else {"ok"})
    for result, packet, start, offset in zip(results, radio.packets, radio.starts, itertools.cycle(radio.offsets)):
        assert 0 <= result.symbols.shape[1] - 4 * len(packet) <= 12
        assert abs(result.start - start) < (1.6 if radio.echo else 0.6) * radio.sps
        assert result.carrier_offset == pytest.approx((offset + 0.5) % 1 - 0.5, abs=3e-3 if radio.linewidth else 3e-4)


def test_a_matched_filter_loses_nothing_and_the_clock_is_measured():
    radio = Radio(sizes=(1000, 1000), count=2, ppm=100, sps=4.17)
    results = radio.receive(data_length=4000)
    assert error_db([r.symbols[0] for r in results], [symbols_of(packet) for packet in radio.packets]) < -19.7
    assert [result.cut.clock_offset for result in results] == pytest.approx([1e-4] * 2, rel=0.15)


@pytest.mark.parametrize("mode", ["detect", "fixed length", "tag", "period"])
def test_frames_are_the_same_however_the_samples_come(mode):
    radio = Radio(sps=4.17, antennas=2, echo=0.4, sizes=(100, 100), period=600, ppm=80, count=4)
    tags = [Tag(round(start), "go", None) for start in radio.starts]
    options = {
        "detect": {},
        "fixed length": {"data_length": 400},
        "tag": {"tag": "go"},
        "period": {"period": 2502, "offset": 417, "data_length": 400},
    }[mode]

    def frames(cuts):
        framer, edges = radio.framer(**options), itertools.pairwise([0, *cuts, radio.samples.shape[1]])
        chunks = (Samples(radio.samples[:, a:b], tags=[t for t in tags if a <= t.offset < b]) for a, b in edges)
        return [frame for chunk in chunks for frame in framer.push(chunk)] + framer.flush()

    whole = frames([])
    assert packets_of(map(dlcv.Equalizer(constellation="qpsk").process, whole)) == radio.packets
    for cuts in (range(97, 10_000, 97), range(600, 2800), np.sort(np.random.default_rng(0).integers(10_000, size=9))):
        for frame, other in zip(frames(cuts), whole, strict=True):
            assert (frame.start, frame.cut) == (other.start, other.cut)
            np.testing.assert_array_equal(frame.rx_data, other.rx_data)


def test_periodic_frames_follow_a_clock_that_drifts():
    radio = Radio(period=1000, count=40, ppm=100, offsets=(0.08,), sps=2)
    results = radio.receive(period=2000, offset=200, data_length=160)
    assert packets_of(results) == radio.packets and results[-1].start - 200 - 39 * 2000 >= 6


@pytest.mark.parametrize("pilots", [ZADOFF_CHU[1], np.tile([1, -1], 16)], ids=["chirp", "tone"])
def test_pilots_that_confuse_time_and_frequency_are_placed_or_not_ok(pilots):
    radio = Radio(pilots, snr=12, echo=0.3, count=30, offsets=(0.032, -0.07))
    results = radio.receive(data_length=160)
    right = [abs(radio.starts - result.start).min() < 2 for result in results]
    assert sum(right) >= 15 and any(result.status == "ambiguous-pilots" for result in results)
    assert all(placed for placed, result in zip(right, results, strict=True) if result.status == "ok")


@pytest.mark.parametrize(("layers", "offset"), [(2, 0), (4, 0), (2, 1 / 32)])
def test_dft_pilots_are_placed_by_their_constant_layer_too_and_prove_no_taps(layers, offset):
    sent = list(Link(8, layers, 32, 144, 15).frames(20))
    samples = np.hstack([part for frame in sent for part in (frame.rx_pilots, frame.rx_data)])
    framer = Framer(sent[0].pilots, data_length=144, taps="auto", constellation="qpsk")
    frames = framer.push(samples * np.exp(2j * np.pi * offset * np.arange(samples.shape[1]))) + framer.flush()
    assert [(frame.start, frame.cut[:3]) for frame in frames] == [(176 * i, (1, 0, False)) for i in range(20)]
    symbols = [result.symbols for result in map(dlcv.Equalizer(constellation="qpsk").process, frames)]
    assert error_db(symbols, [frame.tx_data for frame in sent]) < -12


def test_taps_are_chosen_as_well_as_in_hindsight():
    radio = Radio(echo=0.7, sizes=(100, 100))
    sent = [symbols_of(packet) for packet in radio.packets]

    def error(**options):
        return error_db([result.symbols[0] for result in radio.receive(data_length=400, **options)], sent)

    assert error() < min(error(taps=taps) for taps in (5, 11, 17, 23, 31)) + 0.7 < error(taps=1) - 1
    assert max(result.cut.taps for result in Radio().receive()) <= 3


@pytest.mark.parametrize(("pilots", "conjugate", "used"), [(WORD, None, True), (PN, None, False), (PN, True, False)])
def test_conjugates_are_used_where_the_pilots_can_train_them(pilots, conjugate, used):
    radio = Radio(pilots, offsets=(0,), snr=25)
    radio.samples += 0.2 * radio.samples.conj()
    results = radio.receive(conjugate=conjugate)
    assert packets_of(results) == radio.packets and {result.cut.conjugate for result in results} == {used}


def test_swapped_i_and_q():
    radio = Radio(WORD)
    radio.samples = 1j * radio.samples.conj()
    assert not radio.receive()
    results = radio.receive(conjugate=True)
    assert packets_of(results) == radio.packets
    assert [abs(result.carrier_offset[0]) for result in results] == pytest.approx([0.03] * 6, abs=3e-4)


def test_what_does_not_fit_a_frame_is_counted():
    radio = Radio()
    assert len(radio.receive(data_length=500)) == 3 and radio.last_framer.seen.inside == 3
    results = radio.receive(max_length=100)
    assert packets_of(results) == [packet[:25] for packet in radio.packets] and radio.last_framer.seen.overlong == 6


def test_bursts_without_a_gap_end_at_the_next():
    radio = Radio(period=63 + 160)
    radio.samples = np.pad(radio.samples, ((0, 0), (0, 400)))
    assert packets_of(radio.receive()) == radio.packets


@pytest.mark.parametrize(("count", "snr"), [(1000, -10), (4096, -15), (30_000, -15)])
def test_long_pilots_find_a_weak_frame(count, snr):
    rng = np.random.default_rng(0)
    pilots, samples = rng.choice(QPSK, count), gaussian(rng, count + 9000)
    samples[3000 : 3000 + count] += 10 ** (snr / 20) * pilots * np.exp(2j * np.pi * 0.071 * np.arange(count))
    framer = Framer(pilots, data_length=10)
    (frame,) = framer.push(samples) + framer.flush()
    assert frame.start == 3000 and frame.cut.coarse_offset == pytest.approx(0.071, abs=2e-4)


@pytest.mark.parametrize("scale", [1e-60, 1e60])
def test_the_level_does_not_matter(scale):
    radio = Radio(antennas=3, jammer=1000)
    radio.samples = radio.samples.astype(complex) * scale
    assert packets_of(radio.receive()) == radio.packets


@pytest.mark.parametrize(("antennas", "dc"), [(1, 0), (1, 30), (4, 1)])
def test_noise_and_a_jammer_give_no_more_false_frames_than_stated(antennas, dc):
    rng = np.random.default_rng(antennas)
    noise = gaussian(rng, antennas, 1 << 20) + 10 * gaussian(rng, antennas, 1) * gaussian(rng, 1 << 20) + dc
    framer = Framer(PN, sps=4, rolloff=0.35, data_length=0, false_alarms=1e-4)
    assert 5 < len(framer.push(noise)) < 105
    assert framer.seen.samples == 1 << 20
    assert framer.seen.level == pytest.approx(10 * np.log10(np.mean(abs(noise) ** 2)), abs=0.1)


def test_pilots_as_bits_and_hex():
    def pilots(text, constellation=None):
        return Framer(text, constellation=constellation, period=99).layout.pilots[0]

    np.testing.assert_array_equal(pilots(f"0x{SYNC}", "qpsk"), [WORD])
    np.testing.assert_array_equal(pilots("0b0001_1011, 0xE4", "qpsk"), [QPSK, QPSK[::-1]])
    np.testing.assert_array_equal(pilots("bpsk:01100000", "16qam"), [[1, -1, -1, 1, 1, 1, 1, 1]])
    for arguments, named in {("0x1a",): "need a constellation", ("0x1a", "8psk"): "8 bits", ("0xZ",): "hex"}.items():
        with pytest.raises(ValueError, match=named):
            pilots(*arguments)


@pytest.mark.parametrize("constellation", ["bpsk", "8psk", "16qam", "64qam", QPSK[::-1] * 3])
def test_bytes_are_the_bits_packed(constellation):
    frame = next(Link(4, 2, 16, 101, 25, constellation=constellation).frames())
    out = dlcv.Equalizer(constellation=constellation, bits=True, bytes=True).process(frame)
    np.testing.assert_array_equal(out.bytes, np.packbits(out.bits.reshape(2, -1), axis=1))


def test_memory_keeps_the_constant_that_takes_out_dc():
    radio = Radio(dc=1, offsets=(0,), count=20)
    results = radio.receive(data_length=160, taps=1)
    errors = [error_db(r.symbols[0], symbols_of(packet)) for r, packet in zip(results, radio.packets, strict=True)]
    assert max(errors) < -18.5
