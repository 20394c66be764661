"""The `Space` class (words and their vectors), and readers and writers of vector files."""
