#!/usr/bin/env bash
# NLTK reads only data that is private. Conda installs group-writable hard links into its cache,
# so this environment gets its own copy of WordNet.
set -euo pipefail
data="$CONDA_PREFIX/lib/nltk_data"
chmod go-w "$data" "$data/corpora"
for name in wordnet omw-1.4; do
    cp -RL "$data/corpora/$name" "$data/corpora/$name.private"
    chmod -R go-w "$data/corpora/$name.private"
    rm -rf "${data:?}/corpora/$name"
    mv "$data/corpora/$name.private" "$data/corpora/$name"
done
