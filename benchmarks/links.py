"""The links of the benchmarks. Rules were developed on one set; accuracy is reported on the other."""

from dlcv_stream.simulation import Link

SHAPES = [(4, 2, 12, 144), (16, 4, 24, 144), (20, 20, 24, 24), (64, 8, 24, 144), (64, 16, 128, 512)]  # timed

# antennas, layers, pilots, data, SNR, kind of pilots, constellation, correlation between frames
DEVELOPMENT = [
    Link(2, 1, 4, 144, 10, "random", "qpsk", 0.9),
    Link(4, 2, 12, 144, 20, "dft", "16qam", 0.999),
    Link(4, 2, 2, 144, 15, "dft", "qpsk", 0.0),
    Link(4, 1, 16, 200, 5, "random", "qpsk", 0.99, jammers=1, jnr=20),
    Link(8, 2, 8, 144, 0, "dft", "qpsk", 1.0, jammers=1, jnr=20),
    Link(8, 4, 32, 256, 30, "random", "64qam", 0.9, jammers=2, jnr=35),
    Link(8, 2, 16, 288, 15, "random", "qpsk", 1.0, drift=0.05),
    Link(16, 4, 24, 144, 10, "dft", "16qam", 1.0, phase_hops=True, jammers=2, jnr=25),
    Link(16, 4, 4, 288, 20, "dft", "16qam", 0.5),
    Link(16, 6, 16, 272, 18, "random", "qpsk", 1.0, drift=0.01, jammers=1, jnr=15),
    Link(20, 10, 24, 400, 15, "dft", "qpsk", 0.9999),
    Link(32, 8, 16, 300, 5, "random", "qpsk", 0.99),
    Link(48, 6, 32, 400, 25, "random", "256qam", 0.0, jammers=3, jnr=30),
    Link(64, 16, 128, 512, 12, "dft", "16qam", 0.999, jammers=4, jnr=30),
]
REPORT = [
    Link(2, 1, 8, 120, 14, "random", "qpsk", 0.95),
    Link(3, 1, 12, 240, 20, "random", "16qam", 0.0, jammers=1, jnr=30),
    Link(4, 2, 12, 144, 25, "dft", "64qam", 0.9999),
    Link(4, 2, 8, 160, 12, "dft", "qpsk", 0.99, jammers=1, jnr=20),
    Link(6, 3, 3, 200, 18, "dft", "qpsk", 0.9),
    Link(8, 1, 16, 256, 0, "random", "bpsk", 0.999, jammers=2, jnr=25),
    Link(8, 4, 16, 336, 22, "random", "16qam", 1.0, phase_hops=True),
    Link(12, 3, 24, 300, 14, "random", "8psk", 1.0, drift=0.02),
    Link(12, 2, 48, 200, 30, "dft", "256qam", 0.5, jammers=3, jnr=40),
    Link(16, 2, 8, 144, 3, "dft", "qpsk", 1.0, jammers=1, jnr=20),
    Link(24, 6, 24, 480, 16, "random", "16qam", 1.0, drift=0.005, jammers=2, jnr=20),
    Link(32, 4, 4, 288, 8, "dft", "qpsk", 0.99),
    Link(40, 12, 36, 600, 20, "random", "16qam", 0.0),
    Link(64, 16, 64, 768, 10, "dft", "qpsk", 0.998, jammers=3, jnr=25),
]


def describe(link):
    notes = [
        f"{link.antennas}×{link.layers}",
        f"T={link.pilot_length} {link.pilots}",
        f"D={link.data_length}",
    ]
    notes += [
        link.constellation,
        f"{link.snr} dB",
        f"drift {link.drift}" if link.drift else f"ρ={link.correlation:g}",
    ]
    notes += ["phase hops"] * link.phase_hops + [f"{link.jammers} jam"] * bool(link.jammers)
    return ", ".join(notes)
