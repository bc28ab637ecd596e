"""Pictures and pages of what the equalizer did."""
