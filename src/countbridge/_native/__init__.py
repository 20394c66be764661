"""What hot loops stand on: numba, SIMD lanes, threads and matrix helpers."""
