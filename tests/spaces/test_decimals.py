import numpy as np

from countbridge._spaces.float_formatting import format_float_rows


def test_finite_values_round_trip_exactly():
    bits = np.random.default_rng(0).integers(2**32, size=100_000, dtype=np.uint32)
    powers = np.float32(10.0 ** np.arange(-45, 39))
    values = np.r_[bits.view(np.float32), powers, np.nextafter(powers, 0), np.finfo("f4").max]
    values = values[np.isfinite(values)]
    parsed = np.float32([float(row) for row in format_float_rows(values[:, None], b" ")])
    assert parsed.tobytes() == values.tobytes()


def test_formatting_matches_printf():
    values = [0.0, -0.0, 0.1, -2, 1200, 0.00012, 1.2e-5, 123456.5, 1e8, 1e9, -3.25e30, 0.99999994]
    expected = ",".join(f"{value:.9g}" for value in values).encode()
    assert format_float_rows(np.float32([values, values]), b",") == [expected, expected]
