"""The equalizer for OFDM resource grids."""
