"""From frames to symbols: rolling state, memory, decisions and the `Equalizer`."""
