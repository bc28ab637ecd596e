"""Past the linear limit: what is decided of a symbol's neighbours, in time and in other layers, is taken out of it."""
