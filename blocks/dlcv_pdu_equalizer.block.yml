id: dlcv_pdu_equalizer
label: Self-Tuning PDU Equalizer
category: '[dlcv]'
flags: [python]
parameters:
- {id: pilots, label: Pilots, dtype: raw, default: '[1, -1, 1, 1, -1, -1, -1, 1] * 4'}
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: taps, label: Taps, dtype: int, default: '1'}
- {id: sps, label: Samples/Symbol, dtype: int, default: '1'}
- {id: constellation, label: Constellation, dtype: raw, default: None}
- {id: memory, label: Memory, dtype: raw, default: '''auto''', hide: part}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
inputs:
- {id: in, domain: message}
outputs:
- {id: out, domain: message}
asserts: ['${ antennas > 0 }', '${ taps > 0 }', '${ sps > 0 }', '${ len(pilots) > 0 }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.PduEqualizer(${pilots}, ${antennas}, ${constellation}, taps=${taps}, sps=${sps}, memory=${memory}, **${options})'}
documentation: |
  Each PDU is one frame, pilots first, with its antennas interleaved. The data symbols leave with their layers
  interleaved, and frame, gamma, snr, status and packet_len added to the metadata.

  Constellation: None, a name such as 'qpsk', or a constellation object. With one, decisions train the equalizer
  too.

  More Options: a dict of further keywords, such as {'unbiased': True}.
file_format: 1
