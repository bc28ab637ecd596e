id: dlcv_equalizer
label: Self-Tuning Equalizer
category: '[dlcv]'
flags: [python]
parameters:
- {id: pilots, label: Pilots, dtype: raw, default: '[1, -1, 1, 1, -1, -1, -1, 1] * 4'}
- {id: antennas, label: Antennas, dtype: int, default: '1'}
- {id: layers, label: Layers, dtype: int, default: '1'}
- {id: data_length, label: Data Length, dtype: raw, default: None}
- {id: period, label: Period, dtype: raw, default: None}
- {id: offset, label: Offset, dtype: int, default: '0', hide: '${ ''none'' if period else ''all'' }'}
- {id: tag, label: Start Tag, dtype: string, default: ''''''}
- {id: taps, label: Taps, dtype: int, default: '1'}
- {id: sps, label: Samples/Symbol, dtype: int, default: '1'}
- {id: constellation, label: Constellation, dtype: raw, default: None}
- {id: memory, label: Memory, dtype: raw, default: '''auto''', hide: part}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
inputs:
- {label: in, domain: stream, dtype: complex, multiplicity: '${ antennas }'}
outputs:
- {label: out, domain: stream, dtype: complex, multiplicity: '${ layers }'}
- {id: diagnostics, domain: message, optional: true}
asserts: ['${ antennas > 0 }', '${ layers > 0 }', '${ taps > 0 }', '${ sps > 0 }', '${ len(pilots) > 0 }', '${ not (period and tag) }', '${ bool(period or tag) or data_length is not None }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.StreamEqualizer(${pilots}, ${antennas}, ${constellation}, data_length=${data_length}, period=${period}, offset=${offset}, tag=${tag}
    or None, taps=${taps}, sps=${sps}, memory=${memory}, **${options})'}
documentation: |
  Equalizes any number of antennas, with nothing to tune, and puts out each frame's data symbols.

  Frames are found on a Period (in samples), at a Start Tag, or with neither by detecting the Pilots. Pilots are
  one row for each layer. Layers must equal their number of rows.

  Constellation: None, a name such as 'qpsk', or a constellation object. With one, decisions train the equalizer
  too.

  More Options: a dict of further keywords, such as {'unbiased': True}.

  Each frame's first symbol is tagged with frame, gamma, snr, status and packet_len. Hold the front end's gain
  within a frame.
file_format: 1
