"""Ours beside the rivals and the receiver that knows the channel, on simulated links and real recordings."""

import sys
from dataclasses import replace

import numpy as np
from scipy.special import expit

import dlcv_stream as dlcv

from . import links, recordings, rivals
from .tables import decibels, mse, print_table

FRAMES = 24
RIVALS = ["LS + MMSE", "IRC", "IRC, RBLW", "IRC, OAS", "RidgeCV", "RLS", "NLMS"]


def stacks(frames):
    names = "pilots", "rx_pilots", "rx_data", "tx_data"
    return [np.array([getattr(frame, name) for frame in frames], complex) for name in names]


def rival_symbols(frames, points, thermal_noise):
    *given, truth = stacks(frames)
    symbols = [
        rivals.least_squares_mmse(*given, thermal_noise),
        *(rivals.mmse_irc(*given, thermal_noise, rule) for rule in (None, "rblw", "oas")),
        np.array([rivals.ridge_cv(*frame) for frame in zip(*given, strict=True)]),
        *(rivals.tuned_adaptive(*given, truth, points, algorithm) for algorithm in ("rls", "nlms")),
    ]
    return dict(zip(RIVALS, symbols, strict=True))


def ours(frames, **options):
    equalizer = dlcv.Equalizer(**options)
    return [equalizer.process(frame) for frame in frames]


def bits_of(symbols, points):
    nearest = np.array([abs(frame[..., None] - points).argmin(-1) for frame in symbols])
    return nearest[..., None] >> np.arange(len(points).bit_length() - 1)[::-1] & 1


def bit_error_rate(symbols, truth, points):
    """For the rivals and the limit, which are told their true gain."""
    gains = np.sum(symbols * truth.conj(), -1).real / np.sum(abs(truth) ** 2, -1)
    return np.mean(bits_of(symbols / gains[..., None], points) != bits_of(truth, points))


def calibration(results, truth):
    """The reported `noise_var` and the measured one."""
    symbols, gains = (np.array([getattr(result, name) for result in results]) for name in ("symbols", "gain"))
    return np.mean([result.noise_var for result in results]), mse(symbols / gains[..., None], truth)


def measure_run(link, seed):
    realizations = list(link.realizations(FRAMES, seed))
    frames, points = [r.frame for r in realizations], dlcv.constellation_points(link.constellation)
    truth = stacks(frames)[3]
    others = rival_symbols(frames, points, 10 ** (-link.snr / 10))
    others["limit"] = np.array([rivals.known_channel(realization) for realization in realizations])
    plain, decided = ours(frames), ours(frames, constellation=link.constellation, llrs=True)
    llrs = np.array([result.llrs for result in decided])
    values = {("mse", name): mse(symbols, truth) for name, symbols in others.items()}
    values |= {("ber", name): bit_error_rate(symbols, truth, points) for name, symbols in others.items()}
    values["ber", "decided"] = np.mean((llrs < 0) != bits_of(truth, points))
    values["ber", "predicted"] = np.mean(expit(-abs(llrs)))
    for name, results in (("plain", plain), ("decided", decided)):
        values["mse", name] = mse([result.symbols for result in results], truth)
        values["reported", name], values["measured", name] = calibration(results, truth)
    return values


def simulated(chosen):
    errors, rates = [], []
    for number, link in enumerate(chosen, 1):
        runs = [measure_run(link, [7, number, run]) for run in range(max(2, 64 // link.antennas))]
        mean = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
        excess = [decibels(mean["mse", name] / mean["mse", "limit"]) for name in (*RIVALS, "plain", "decided")]
        errors.append([f"{number}. {links.describe(link)}", decibels(mean["mse", "limit"]), *excess, min(excess[:-2])])
        best = min(mean["ber", name] for name in RIVALS)
        bers = mean["ber", "limit"], best, mean["ber", "decided"], mean["ber", "predicted"]
        variances = [decibels(mean["reported", name] / mean["measured", name]) for name in ("plain", "decided")]
        rates.append([number, *(f"{rate:.1e}" if rate > 1e-6 else "< 1e-6" for rate in bers), *variances])
    errors.append(["**mean**", *np.mean([row[1:] for row in errors], axis=0)])
    header = ["link", "limit", *RIVALS, "ours, pilots only", "**ours**", "best rival"]
    print_table("The limit's MSE in dB, and each receiver's dB above it", header, errors)
    header = [
        "link",
        "limit",
        "best rival",
        "**ours**",
        "as our LLRs predict",
        "`noise_var`, pilots only",
        "`noise_var`",
    ]
    print_table("Bit error rates, and reported over measured `noise_var` in dB", header, rates)


def recorded():
    rows = []
    renew, hhi = recordings.renew(), recordings.hhi_short_frames()
    for name, frames, size in (("RENEW, T=8", renew, 48), ("HHI, short frames", hhi, 13)):
        errors = []
        for capture in (frames[start : start + size] for start in range(0, len(frames), size)):
            symbols = rival_symbols(capture, dlcv.constellation_points(capture[0].constellation), None)
            errors.append([mse(estimate, stacks(capture)[3]) for estimate in symbols.values()])
        plain = ours([replace(frame, constellation=None) for frame in frames])
        own = [decibels([result.mse for result in results]) for results in (plain, ours(frames))]
        rows.append([name, *map(decibels, np.transpose(errors)), *own])
    print_table("Real recordings: MSE in dB", ["", *RIVALS, "ours, pilots only", "**ours**"], rows)
    rows = []
    for options in ({"method": "temporal"}, {"method": "spatial"}, {}):
        whole = [ours([replace(frame, constellation=None)], **options)[0] for frame in recordings.hhi_whole_frames()]
        rows.append(decibels([result.mse for result in whole]))
    rows.append(decibels([ours([frame])[0].mse for frame in recordings.hhi_whole_frames()]))
    print_table("HHI, whole frames: MSE in dB", ["temporal", "spatial", "ours, pilots only", "**ours**"], [rows])
    print_table(
        "BY70-1: percent of bits wrong", ["ours, pilots only", "**ours**", "as our LLRs predict"], [satellite()]
    )


def satellite():
    frames = recordings.satellite()
    bits = np.array([frame.tx_data < 0 for frame in frames])[..., None]
    alone, decided = (np.array([r.llrs for r in ours(frames, llrs=True, decisions=on)]) for on in (False, True))
    return [100 * float(np.mean(share)) for share in ((alone < 0) != bits, (decided < 0) != bits, expit(-abs(decided)))]


def main():
    simulated(links.DEVELOPMENT if "--development" in sys.argv else links.REPORT)
    if recordings.FOLDER.is_dir():
        recorded()
    else:
        print(f"\nThe real recordings are not in {recordings.FOLDER}; set DLCV_RECORDINGS.")


if __name__ == "__main__":
    main()
