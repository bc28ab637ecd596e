"""The one graph of blocks, which a TOML file or a command describes."""
