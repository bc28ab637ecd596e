id: dlcv_frame_sink
label: Frame Sink
category: '[dlcv]'
flags: [python]
parameters:
- {id: address, label: Address, dtype: string, default: 'tcp://127.0.0.1:5555'}
- {id: pilots, label: Pilots, dtype: raw, default: '[1, -1, 1, 1, -1, -1, -1, 1] * 4'}
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: data_length, label: Data Length, dtype: raw, default: None}
- {id: period, label: Period, dtype: raw, default: None}
- {id: offset, label: Offset, dtype: int, default: '0', hide: '${ ''none'' if period else ''all'' }'}
- {id: tag, label: Start Tag, dtype: string, default: ''''''}
- {id: taps, label: Taps, dtype: raw, default: '''auto'''}
- {id: sps, label: Samples/Symbol, dtype: real, default: '1'}
- {id: rolloff, label: RRC Roll-off, dtype: raw, default: None}
- {id: max_offset, label: Max. Offset, dtype: real, default: '0.1', hide: part}
- {id: stream, label: Stream Name, dtype: string, default: ''''''}
- {id: constellation, label: Constellation, dtype: raw, default: None}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
inputs:
- {label: in, domain: stream, dtype: complex, multiplicity: '${ antennas }'}
outputs:
- {id: seen, domain: message, optional: true}
asserts: ['${ antennas > 0 }', '${ taps == "auto" or taps > 0 }', '${ sps >= 1 }', '${ len(pilots) > 0 }', '${ not (period and tag) }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.FrameSink(${address}, ${pilots}, ${antennas}, ${stream}, ${constellation}, data_length=${data_length}, period=${period}, offset=${offset},
    tag=${tag} or None, taps=${taps}, sps=${sps}, rolloff=${rolloff}, max_offset=${max_offset}, **${options})'}
documentation: |
  Binds the Address, and pushes frames to `dlcv serve --input ADDRESS`.

  Frames are found on a Period (in samples), at a Start Tag, or with neither by detecting the Pilots. Pilots are
  one row for each layer.

  Give raw samples: timing and a carrier offset of up to Max. Offset, in cycles a symbol, are found for each frame.
  RRC Roll-off adds the matched filter. Pilots may be hex, such as '0x1acffc1d'. With no Data Length, a
  burst runs until its signal ends.

  seen: the samples received, their level, and the best score with its threshold, once a second.

  More Options: a dict of further keywords, such as {'key': 'radio.key_secret', 'allow': 'service.key'}.

  For OFDM, Pilots is the sent grid, as wide as the FFT with DC in the middle. Give More Options the cyclic prefix, as
  in {'prefix': 16}, and if need be pilot_mask and data_mask.
file_format: 1
