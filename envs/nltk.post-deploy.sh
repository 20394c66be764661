#!/usr/bin/env bash
set -euo pipefail
# nltk_data has no build for Arm. It holds no code, so every platform takes that of x86-64 Linux.
CONDA_SUBDIR=linux-64 CONDA_OVERRIDE_GLIBC=2.34 CONDA_REGISTER_ENVS=false "${CONDA_EXE:-conda}" create \
    --yes --quiet --no-deps --no-default-packages --override-channels --channel conda-forge \
    --prefix "$CONDA_PREFIX/lib/unpacked" nltk_data=2022.05.27
data="$CONDA_PREFIX/lib/nltk_data"
mv "$CONDA_PREFIX/lib/unpacked/lib/nltk_data" "$data"
rm -rf "$CONDA_PREFIX/lib/unpacked"

# NLTK reads only data that is private. Conda installs group-writable hard links into its cache,
# so this environment gets its own copy of WordNet.
chmod go-w "$data" "$data/corpora"
for name in wordnet omw-1.4; do
    cp -RL "$data/corpora/$name" "$data/corpora/$name.private"
    chmod -R go-w "$data/corpora/$name.private"
    rm -rf "${data:?}/corpora/$name"
    mv "$data/corpora/$name.private" "$data/corpora/$name"
done
