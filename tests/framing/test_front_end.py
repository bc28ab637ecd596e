import numpy as np
import pytest

from dlcv_stream.framing.buffer import SampleBuffer
from dlcv_stream.framing.front_end import FrontEnd
from dlcv_stream.framing.keywords import Framing
from dlcv_stream.framing.layout import Layout


@pytest.mark.parametrize(("sps", "step"), [(4, 2), (4, 2.0004), (4.17, 4.17 / 4), (50, 25)])
@pytest.mark.parametrize("count", [1, 6, 203])
@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_tones_in_the_band_come_out_as_they_are_at_any_instants(sps, step, count, dtype):
    def tones(instants):
        return np.exp(2j * np.pi * np.outer([-0.2, 0.03, 0.25], instants) / sps)

    front, buffer = FrontEnd(Layout([1, -1], Framing(sps=sps, rolloff=0.3), None)), SampleBuffer(3, np.dtype(dtype), 0)
    buffer.append(tones(np.arange(7000)).astype(dtype))
    found = front.read(buffer, 600, 0.37, step, count, 0.05)
    np.testing.assert_allclose(found, tones(600.37 + step * np.arange(count)), atol=0.02)
