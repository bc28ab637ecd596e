"""Slots of Sionna's 5G NR uplink, and the receivers that are compared on them. It needs `sionna-no-rt` 2."""

import functools
from typing import NamedTuple

import numpy as np
import sionna.phy
import torch
from sionna.phy import channel, mapping, mimo, nr, ofdm
from sionna.phy.channel import tr38901

import dlcv_stream as dlcv

CARRIER, SPACING, SYMBOLS = 3.5e9, 30e3, 14
SCHEMES = {"qpsk": (1, 5), "16qam": (1, 13), "64qam": (1, 21), "256qam": (2, 23)}  # MCS table and index


class Setting(NamedTuple):
    antennas: int
    layers: int
    constellation: str
    profile: str
    nanoseconds: int
    speed: int  # km/h
    pilot_symbols: int = 2
    blocks: int = 8  # of twelve subcarriers
    interferer: str = ""
    inr: float = 0.0  # dB

    def __str__(self):
        text = f"{self.antennas}×{self.layers} {self.constellation}, {self.profile} {self.nanoseconds} ns"
        text += f", {self.speed} km/h" + f", pilots in {self.pilot_symbols}" * (self.pilot_symbols != 2)
        text += f", {self.blocks} blocks" * (self.blocks != 8)
        return text + f"; {self.interferer}, {self.inr:g} dB" * bool(self.interferer)


def transmitter(setting, layers, identity=1):
    config = nr.PUSCHConfig()
    config.carrier.subcarrier_spacing, config.carrier.n_size_grid = SPACING / 1e3, setting.blocks
    config.carrier.n_cell_id, config.num_antenna_ports, config.num_layers = identity, layers, layers
    config.dmrs.additional_position, config.dmrs.num_cdm_groups_without_data = setting.pilot_symbols - 1, 2
    config.dmrs.dmrs_port_set = [*range(layers)]
    config.tb.mcs_table, config.tb.mcs_index = SCHEMES[setting.constellation]
    return nr.PUSCHTransmitter(config)


class Uplink:
    """The same bits, channels and unit noise serve every SNR, which is that of one layer on one antenna."""

    def __init__(self, setting, count, seed):
        sionna.phy.config.seed = seed
        self.setting, self.sender = setting, transmitter(setting, setting.layers)
        self.grid = self.sender.resource_grid
        self.mask = self.grid.pilot_pattern.mask[0, 0].numpy() > 0
        self.sent, self.bits = self.sender(count)
        self.pilots = self.sent[0, 0].numpy() * self.mask
        self.channels = self._fading(setting.layers, count)
        self.noise = torch.randn(count, 1, setting.antennas, *self.mask.shape, dtype=torch.complex64)
        self.hit, self.jammers = np.zeros(self.mask.shape, bool), 0 * self.noise
        if setting.interferer:
            self._interfere(count)
        self.width = len(dlcv.constellation_points(setting.constellation)).bit_length() - 1
        self._streams = mimo.StreamManagement(np.ones((1, 1), bool), setting.layers)
        self._demapper = mapping.Demapper("app", "qam", self.width)
        self._layers = nr.LayerDemapper(self.sender._layer_mapper, num_bits_per_symbol=self.width)
        self._decoder = nr.TBDecoder(self.sender._tb_encoder, num_bp_iter=20)
        self._linear = ofdm.LMMSEEqualizer(self.grid, self._streams)
        self._ports = self.grid, 1, setting.pilot_symbols - 1, 2

    def _fading(self, layers, count):
        (family, letter), setting = self.setting.profile.split("-"), self.setting
        given, speeds = (letter, setting.nanoseconds * 1e-9, CARRIER), {"min_speed": setting.speed / 3.6}
        if family == "TDL":
            model = tr38901.TDL(*given, **speeds, num_rx_ant=setting.antennas, num_tx_ant=layers)
        else:
            polarization = ("dual", "cross") if layers > 1 else ("single", "V")
            user = tr38901.AntennaArray(1, -(-layers // 2), *polarization, "omni", CARRIER)
            station = tr38901.AntennaArray(1, setting.antennas // 2, "dual", "cross", "38.901", CARRIER)
            model = tr38901.CDL(*given, user, station, "uplink", **speeds)
        draw = channel.GenerateOFDMChannel(model, self.grid, normalize_channel=True)
        return torch.cat([draw(min(10, count - done)) for done in range(0, count, 10)])

    def _interfere(self, count):
        kind, carriers = self.setting.interferer, self.mask.shape[1]
        self.hit[{"some blocks": np.s_[:, 24:60], "some symbols": np.s_[7:10]}.get(kind, np.s_[:])] = True
        self.jammers = (
            self._fading(1, count)[:, :, :, 0, 0] * torch.from_numpy(self.hit) * 10 ** (self.setting.inr / 20)
        )
        signal = mapping.QAMSource(6)([count, 1, 1, SYMBOLS, carriers])
        if kind == "neighbour cells":  # ten identities, with their pilots on the same elements as ours
            identities = np.random.default_rng(0).choice(np.arange(2, 1008), 10, replace=False)
            signal = torch.cat([transmitter(self.setting, 1, int(each))(-(-count // 10))[0] for each in identities])
        self.noise = self.noise + self.jammers * signal[:count]

    def received(self, slots, snr):
        signal = torch.einsum("brntmsf,btmsf->brnsf", self.channels[slots], self.sent[slots])
        return signal + 10 ** (-snr / 20) * self.noise[slots]

    def failures(self, receiver, slots, snr):
        """Those of the `slots` whose transport block is decoded wrongly."""
        wrong = []
        for some in np.array_split(slots, -(-len(slots) // 10)):
            llrs = receiver(self, self.received(some, snr), some, torch.tensor(10 ** (-snr / 10)))
            wrong += some[(self._decoder(self._layers(llrs))[0] != self.bits[some]).flatten(1).any(1).numpy()].tolist()
        return np.array(wrong, int)

    @functools.cached_property
    def _wiener(self):
        """With the channel's true statistics: Sionna's formulas, or for CDL those of other draws."""
        setting, letter, carriers = self.setting, self.setting.profile[-1], self.mask.shape[1]
        if setting.profile.startswith("TDL"):
            in_time = ofdm.tdl_time_cov_mat(
                letter, setting.speed / 3.6, CARRIER, self.grid.ofdm_symbol_duration, SYMBOLS
            )
            in_frequency = ofdm.tdl_freq_cov_mat(letter, SPACING, carriers, setting.nanoseconds * 1e-9)
        else:
            draws = self._fading(setting.layers, 40).to(torch.complex128)
            rows = draws.mT.reshape(-1, SYMBOLS), draws.reshape(-1, carriers)
            in_time, in_frequency = ((each.T @ each.conj() / len(each)).to(torch.complex64) for each in rows)
        return nr.PUSCHLMMSEChannelEstimator(*self._ports, in_time, in_frequency, order="f-t")

    @functools.cached_property
    def _least_squares(self):
        return nr.PUSCHLSChannelEstimator(*self._ports, interpolation_type="lin")

    def _demapped(self, symbols, variances):
        return self._demapper(symbols, variances.clamp(1e-8, 1e8))

    def _combined(self, received, channels, covariances):
        """MMSE with a covariance (slots, symbols, subcarriers, N, N)."""
        data = ~self.mask
        columns = received[:, 0].permute(0, 2, 3, 1)[:, data], channels[:, 0, :, 0].permute(0, 3, 4, 1, 2)[:, data]
        return self._demapped(*(part.mT[:, None] for part in mimo.lmmse_equalizer(*columns, covariances[:, data])))

    def known_channel(self, received, slots, noise):
        """Linear, and told the interferer's channel too."""
        jammers = self.jammers[slots, 0].permute(0, 2, 3, 1)[..., None]
        covariances = noise * (jammers @ jammers.mH + torch.eye(self.setting.antennas))
        return self._combined(received, self.channels[slots], covariances)

    def least_squares(self, received, slots, noise):
        return self._demapped(*self._linear(received, *self._least_squares(received, noise), noise))

    def lmmse(self, received, slots, noise):
        return self._demapped(*self._linear(received, *self._wiener(received, noise), noise))

    def propagation(self, received, slots, noise):
        detector = ofdm.EPDetector("bit", self.grid, self._streams, self.width)
        return detector(received, *self._wiener(received, noise), noise)

    def k_best(self, received, slots, noise):
        paths = min(64, 2 ** (self.width * self.setting.layers))
        detector = ofdm.KBestDetector("bit", self.setting.layers, paths, self.grid, self._streams, "qam", self.width)
        return detector(received, *self._wiener(received, noise), noise)

    def irc(self, received, slots, noise):
        """Sionna's LMMSE channel, told the power on the pilots; and the loaded covariance of their residuals, for two
        resource blocks at a time.
        """
        channels, _ = self._wiener(received, noise * (1 + self.jammers[..., self.mask.any(1), :].abs().square().mean()))
        fitted = torch.einsum("brntmsf,msf->brnsf", channels, torch.from_numpy(self.pilots))
        residuals = (received - fitted)[:, 0, :, self.mask.any(1)].unflatten(-1, (-1, 24))
        sums = torch.einsum("bnscf,bkscf->bcnk", residuals, residuals.conj()) / (24 * residuals.shape[2])
        covariances = (sums + 0.3 * noise * torch.eye(self.setting.antennas)).repeat_interleave(24, 1)
        return self._combined(received, channels, covariances[:, None].expand(-1, SYMBOLS, -1, -1, -1))

    def equalized(self, received, **options):
        equalizer = dlcv.GridEqualizer(self.mask, constellation=self.setting.constellation, memory=0, **options)
        return [equalizer.process(grid, self.pilots) for grid in received[:, 0].numpy()]

    def ours(self, received, slots, noise, **options):
        llrs = np.array([out.llrs[:, ~self.mask] for out in self.equalized(received, llrs=True, **options)])
        return -torch.from_numpy(llrs).flatten(2)[:, None]  # Sionna's are log P(1)/P(0)

    def ours_on_pilots(self, received, slots, noise):
        return self.ours(received, slots, noise, decisions=False)
