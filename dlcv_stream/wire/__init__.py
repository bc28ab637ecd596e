"""Values as bytes. `docs/wire.md` describes the formats."""
