id: dlcv_linear_equalizer
label: Self-Tuning Linear Equalizer
category: '[dlcv]'
flags: [python]
parameters:
- {id: num_taps, label: Num. Taps, dtype: int, default: '11'}
- {id: sps, label: Input Samples per Symbol, dtype: int, default: '1'}
- {id: training_sequence, label: Training Sequence, dtype: raw, default: '[1, -1, 1, 1, -1, -1, -1, 1] * 4'}
- {id: training_start_tag, label: Training Start Tag, dtype: string, default: corr_est}
- {id: constellation, label: Constellation, dtype: raw, default: None}
- {id: data_length, label: Data Length, dtype: raw, default: None}
- {id: memory, label: Memory, dtype: raw, default: '''auto''', hide: part}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
inputs:
- {label: in, domain: stream, dtype: complex}
outputs:
- {label: out, domain: stream, dtype: complex}
- {id: diagnostics, domain: message, optional: true}
asserts: ['${ num_taps > 0 }', '${ sps > 0 }', '${ len(training_sequence) > 0 }', '${ len(training_start_tag) > 0 }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.LinearEqualizer(${num_taps}, ${sps}, ${training_sequence}, ${training_start_tag}, ${constellation}, ${data_length}, memory=${memory},
    **${options})'}
documentation: |
  Takes the place of Linear Equalizer: the same taps, training, tag and alignment, and no algorithm or step
  size.

  Constellation: None, a name such as 'qpsk', or a constellation object. With one, decisions train the equalizer
  too.

  Data Length: the symbols that follow the training in a burst. Give it where silence follows.

  More Options: a dict of further keywords, such as {'unbiased': True}, or {'cancel': False} to stay linear.
file_format: 1
