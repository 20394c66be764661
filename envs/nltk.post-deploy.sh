#!/usr/bin/env bash
# Adds the parts of nltk_data that the default corpus, WordNet and the tutorials need.
set -euo pipefail
unpacked="$CONDA_PREFIX/lib/unpacked" data="$CONDA_PREFIX/lib/nltk_data"

# nltk_data has no build for Arm. It holds no code, so every platform takes that of x86-64 Linux.
# It gets a package cache of its own, so that the unused 3 GB can be deleted.
CONDA_SUBDIR=linux-64 CONDA_OVERRIDE_GLIBC=2.34 CONDA_REGISTER_ENVS=false \
    CONDA_PKGS_DIRS="$unpacked/packages" "${CONDA_EXE:-conda}" create \
    --yes --quiet --no-deps --no-default-packages --override-channels --channel conda-forge \
    --prefix "$unpacked/environment" nltk_data=2022.05.27

mkdir -p "$data/corpora/europarl_raw" "$data/models"
for part in models/word2vec_sample corpora/{abc,brown,europarl_raw/english,gutenberg,inaugural} \
    corpora/{masc_tagged,movie_reviews,reuters,state_union,webtext,wordnet}; do
    cp -RL "$unpacked/environment/lib/nltk_data/$part" "$data/$part"
done
rm -rf "$unpacked" "$CONDA_PREFIX/lib/python3.13/site-packages/pandas/tests"
chmod -R go-w "$data" # NLTK refuses data that other accounts can write to
