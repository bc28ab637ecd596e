"""A QPSK packet link of GNU Radio's stock blocks, and its stock receivers. Needs GNU Radio."""

import itertools
import zlib
from dataclasses import dataclass

import numpy as np
from gnuradio import analog, blocks, channels, digital, filter, gr

import dlcv_stream as dlcv

QPSK = dlcv.constellation_points("qpsk")
ROLLOFF = 0.35

_SHAPED = 8  # samples a symbol, before the resampler


@dataclass(frozen=True)
class PacketLink:
    preamble: str = "pn"
    sps: float = 4
    offsets: tuple[float, ...] = (0.009,)  # cycles a symbol, of transmitters that take turns
    ppm: float = 10  # of the symbol clock
    sizes: tuple[int, int] = (100, 100)  # bytes, without the CRC
    antennas: int = 1
    snr: float = 20  # Es/N0 at each antenna, in dB
    fading: bool = False
    jammer: float | None = None  # dB over the signal
    dc: float = 0  # amplitude, over the signal's
    phase_noise: float = 0  # the magnitude that `phase_noise_gen` is given
    packets: int = 40


def run(samples, *chain):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    top.connect(blocks.vector_source_c(np.asarray(samples, np.complex64)), *chain, sink)
    top.run()
    return np.array(sink.data(), np.complex64)


def symbols_of(packet):
    return QPSK[np.unpackbits(np.frombuffer(packet, np.uint8)).reshape(-1, 2) @ [2, 1]]


def preamble_of(name):
    if name == "zadoff-chu":
        return np.exp(-1j * np.pi * 25 * np.arange(63) * np.arange(1, 64) / 63)
    if name == "access code":
        return symbols_of(int(digital.packet_utils.default_access_code, 2).to_bytes(8, "big"))
    register = digital.glfsr(digital.glfsr.glfsr_mask(6), 1)
    return np.array([1 - 2 * register.next_bit() for _ in range(63)], complex)


def pulse(sps):
    taps = np.array(filter.firdes.root_raised_cosine(1, sps, 1, ROLLOFF, round(11 * sps)))
    return taps / np.linalg.norm(taps)


def noise(rng, amplitude, count):
    top, sink = gr.top_block(), blocks.vector_sink_c()
    source = analog.noise_source_c(analog.GR_GAUSSIAN, amplitude, int(rng.integers(1, 1 << 30)))
    top.connect(source, blocks.head(gr.sizeof_gr_complex, count), sink)
    top.run()
    return np.array(sink.data(), np.complex64)


def interference(link, rng, count):
    """Noise, the jammer and DC at each antenna. A burst's samples have a power of 1."""
    samples = np.array([noise(rng, (link.sps / 10 ** (link.snr / 10)) ** 0.5, count) for _ in range(link.antennas)])
    if link.jammer is not None:
        samples += np.exp(2j * np.pi * rng.random((link.antennas, 1))) * noise(rng, 10 ** (link.jammer / 20), count)
    return samples + link.dc * np.exp(2j * np.pi * rng.random((link.antennas, 1)))


def capture(link, seed):
    """The samples (antennas, time), and the packets with their CRC."""
    rng, preamble = np.random.default_rng(seed), preamble_of(link.preamble)
    payloads = [rng.bytes(int(size)) for size in rng.integers(*link.sizes, link.packets, endpoint=True)]
    packets = [payload + zlib.crc32(payload).to_bytes(4, "little") for payload in payloads]
    bursts = [
        np.pad(np.r_[preamble, symbols_of(packet)], (rng.integers(200, 400), 0)) * np.exp(2j * np.pi * rng.random())
        for packet in packets
    ]
    count = int((sum(map(len, bursts)) + 600) * link.sps)
    samples = interference(link, rng, count)
    for index, offset in enumerate(link.offsets):
        own = [burst * (turn % len(link.offsets) == index) for turn, burst in enumerate(bursts)]
        sent = run(
            np.concatenate([*own, np.zeros(3000)]),
            filter.interp_fir_filter_ccf(_SHAPED, pulse(_SHAPED) * _SHAPED**0.5),
            filter.mmse_resampler_cc(rng.random(), _SHAPED / link.sps * (1 + (-1) ** index * link.ppm * 1e-6)),
        )
        sent = run(sent, channels.phase_noise_gen(link.phase_noise, 0.01)) if link.phase_noise else sent
        for row in samples:
            turn = channels.channel_model(0, offset / link.sps, 1, [np.exp(2j * np.pi * rng.random())])
            row += run(sent, *([_three_paths(rng, link.sps)] if link.fading else []), turn)[:count]
    return samples.astype(np.complex64), packets


def _three_paths(rng, sps):
    delays, seed = [3, 3 + 0.6 * sps, 3 + 1.3 * sps], int(rng.integers(1, 1 << 30))
    return channels.selective_fading_model(8, 1e-7, True, 2, seed, delays, [0.85, 0.45, 0.27], round(8 + 2 * sps))


def best_stock(link, samples, packets):
    """The most packets that any of 20 chains gets. Framing and phase are given to it, and any one antenna will do."""
    found = {}
    for row, loop in itertools.product(samples, (0, 0.003, 0.02, 0.06)):
        for name, symbols in _stock_chains(link, row, loop):
            found.setdefault((loop, name), set()).update(_packets_in(symbols, packets))
    return max(map(len, found.values()))


def _stock_chains(link, samples, loop):
    def timed(outputs, bandwidth):
        return digital.symbol_sync_cc(digital.TED_GARDNER, link.sps, bandwidth, 1, 1, 0.02, outputs)

    points = digital.constellation_calcdist(QPSK.tolist(), [], 4, 1).base()
    samples = samples - samples.mean()  # better than any DC blocker
    front = [digital.fll_band_edge_cc(link.sps, ROLLOFF, round(11 * link.sps) + 1, loop)] if loop else []
    filtered = run(samples / np.percentile(abs(samples), 75), *front, filter.fir_filter_ccf(1, pulse(link.sps)))
    filtered /= link.sps**0.5
    symbols, preamble = run(filtered, timed(1, 0.06)), preamble_of(link.preamble)
    for bandwidth in (0.06, 0.15):
        yield f"Costas {bandwidth}", run(symbols, digital.costas_loop_cc(bandwidth, 4))
    for step in (0.1, 0.3):
        rule = digital.adaptive_algorithm_nlms(points, step).base()
        marked = digital.corr_est_cc(preamble, 1, 3, 0.35)
        yield f"NLMS {step}", run(symbols, marked, digital.linear_equalizer(5, 1, rule, True, preamble, "corr_est"))
    blind = digital.linear_equalizer(11, 2, digital.adaptive_algorithm_cma(points, 0.003, 1).base())
    yield "CMA", run(filtered, *([timed(2, 0.03)] if link.sps > 2 else []), blind, digital.costas_loop_cc(0.08, 4))


def _packets_in(symbols, packets):
    def quadrants(values):
        return (2 * (values.real < 0) + (values.imag < 0)).astype(np.uint8).tobytes()

    streams = [quadrants(symbols * 1j**turn) for turn in range(4)]
    return {packet for packet in packets if any(quadrants(symbols_of(packet)) in stream for stream in streams)}
