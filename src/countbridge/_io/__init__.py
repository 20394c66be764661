"""File input and output: decompression, decoding, downloads, tables and atomic writes."""
