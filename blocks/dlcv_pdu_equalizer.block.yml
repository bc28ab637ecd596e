id: dlcv_pdu_equalizer
label: Self-Tuning PDU Equalizer
category: '[dlcv]'
flags: [python]
parameters:
- {id: pilots, label: Pilots, dtype: raw, default: '[1, -1, 1, 1, -1, -1, -1, 1] * 4'}
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: taps, label: Taps, dtype: raw, default: '''auto'''}
- {id: sps, label: Samples/Symbol, dtype: real, default: '1'}
- {id: rolloff, label: RRC Roll-off, dtype: raw, default: None}
- {id: max_offset, label: Max. Offset, dtype: real, default: '0.1', hide: part}
- {id: constellation, label: Constellation, dtype: raw, default: None}
- {id: memory, label: Memory, dtype: raw, default: '''auto''', hide: part}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
inputs:
- {id: in, domain: message}
outputs:
- {id: out, domain: message, optional: true}
- {id: bytes, domain: message, optional: true}
asserts: ['${ antennas > 0 }', '${ taps == "auto" or taps > 0 }', '${ sps >= 1 }', '${ len(pilots) > 0 }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.PduEqualizer(${pilots}, ${antennas}, ${constellation}, taps=${taps}, sps=${sps}, rolloff=${rolloff}, max_offset=${max_offset}, memory=${memory}, **${options})'}
documentation: |
  Each PDU is one frame, pilots first, with its antennas interleaved. The data symbols leave with their layers
  interleaved, and frame, gamma, snr, status and packet_len added to the metadata.

  Constellation: None, a name such as 'qpsk', or a constellation object. With one, decisions train the equalizer
  too.

  Give raw samples: timing and a carrier offset of up to Max. Offset, in cycles a symbol, are found for each frame.
  RRC Roll-off adds the matched filter. Pilots may be hex, such as '0x1acffc1d'.

  bytes: each layer's hard decisions as a PDU, ready for CRC Check.

  More Options: a dict of further keywords, such as {'unbiased': True}.

  For OFDM, Pilots is the sent grid, as wide as the FFT with DC in the middle. Give More Options the cyclic prefix, as
  in {'prefix': 16}, and if need be pilot_mask and data_mask.
file_format: 1
