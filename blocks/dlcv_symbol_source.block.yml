id: dlcv_symbol_source
label: Symbol Source
category: '[dlcv]'
flags: [python]
parameters:
- {id: address, label: Address, dtype: string, default: 'tcp://127.0.0.1:5556'}
- {id: layers, label: Layers, dtype: int, default: '1'}
- {id: stream, label: Only Stream, dtype: raw, default: None, hide: part}
- {id: options, label: More Options, dtype: raw, default: '{}', hide: part}
outputs:
- {label: out, domain: stream, dtype: complex, multiplicity: '${ layers }'}
- {id: bytes, domain: message, optional: true}
asserts: ['${ layers > 0 }']
templates: {imports: from dlcv_stream import gnuradio as dlcv, make: 'dlcv.SymbolSource(${address}, ${layers}, ${stream}, **${options})'}
documentation: |
  Connects to `dlcv serve --output ADDRESS`, and puts out its symbols with the tags frame, gamma, snr, status
  and packet_len. bytes has each layer's hard decisions as a PDU, where the answers hold them.

  More Options: a dict of further keywords, such as {'key': 'radio.key_secret', 'server_key': 'service.key'}.
file_format: 1
