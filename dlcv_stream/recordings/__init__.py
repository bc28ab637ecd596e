"""Files in and out. `docs/files.md` describes the formats."""
