"""Small dense linear algebra for Numba kernels, without the call overhead and the threads of BLAS."""
