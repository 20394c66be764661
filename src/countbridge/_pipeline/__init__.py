"""The workflow's steps, from files to files, and the checks that precede them."""
