from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np

from .. import blocks
from ..frames import Equalized, Frame
from ..simulation import Link

_FRAMES = 200
_LINK = Link(12, 8, 16, 300, 21, "random", "16qam", 0.9999, jammers=1, jnr=30, jammer_start=_FRAMES // 2, agc=True)


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default="dlcv-demo.png", show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def demo(out: Path, seed: int) -> None:
    """Send a link through the service, and switch on a jammer halfway."""
    from ..recordings.files import check_output, replacing
    from ..report.comparison import save_comparison
    from ..warming import warm_up

    check_output(out)
    warm_up("constellation", "pilots")
    frames, quiet = list(_LINK.frames(_FRAMES, seed)), _LINK.jammer_start
    gamma = _best_fixed_gamma(frames[:quiet])
    contenders: dict[str, dict[str, Any]] = {
        "no loading": {"method": "fixed", "gamma": 0, "memory": 0},
        f"fixed γ = {gamma:.2g}": {"method": "fixed", "gamma": gamma, "memory": 0},
        "dlcv": {},
        "dlcv + decisions": {"constellation": _LINK.constellation, "cancel": False},
        "dlcv + cancellation": {"constellation": _LINK.constellation},
    }
    results = {name: _over_sockets(frames, options) for name, options in contenders.items()}
    click.echo(f"{_LINK.antennas} antennas, {_LINK.layers} users, {_LINK.pilot_length} pilots, {_LINK.snr} dB SNR.")
    click.echo(
        f"The fixed γ is the best one for the quiet half. Then a jammer appears, {_LINK.jnr} dB over the noise,\n"
        "and the front end's gain control turns everything down.\n"
    )
    click.echo(f"{'MSE in dB':<22}{'quiet':>8}{'jammed':>8}")
    for name, run in results.items():
        click.echo(f"{name:<22}{_decibels(run[:quiet]):8.1f}{_decibels(run[quiet:]):8.1f}")
    with replacing(out) as temporary:
        save_comparison(results, quiet, temporary)
    click.echo(f"\nSaved {out}")


def _best_fixed_gamma(frames: list[Frame]) -> float:
    def error(gamma: float) -> float:
        return _decibels(list(blocks.chain(frames, blocks.EqualizerBlock(method="fixed", gamma=gamma, memory=0))))

    return min(np.logspace(-3, 1, 17).tolist(), key=error)


def _over_sockets(frames: list[Frame], options: dict[str, Any]) -> list[Equalized]:
    """A transmitter, a service and a sink, each a chain of its own, joined by TCP on loopback."""
    from ..wire.messages import decode_result

    stop, anywhere = blocks.Stop(), "tcp://127.0.0.1:*"
    transmitter, answers = blocks.SocketSink(anywhere, stop=stop), blocks.SocketSink(anywhere, stop=stop)
    service = (
        blocks.SocketSource(transmitter.address, stop=stop),
        blocks.Decoder(),
        blocks.EqualizerBlock(**options),
    )
    sink = blocks.chain(blocks.SocketSource(answers.address, stop=stop), blocks.Decoder(decode_result))
    with ThreadPoolExecutor(2) as threads:
        sending, serving = (
            threads.submit(blocks.run, frames, transmitter),
            threads.submit(blocks.run, *service, answers),
        )
        serving.add_done_callback(lambda _: stop.request())
        try:
            results = list(islice(sink, len(frames)))
        finally:
            stop.request()
            list(sink)
    sending.result()
    serving.result()
    return results


def _decibels(results: list[Equalized]) -> float:
    return float(10 * np.log10(np.mean([result.mse for result in results])))
