"""Low-level support for inner loops: numba compilation, SIMD, threads and matrix helpers."""
