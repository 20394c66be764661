# yaml-language-server: $schema=workflow/schemas/config.schema.json
# Every key is explained in docs/reference/config.md. Presets are in workflow/presets/.

# A file, folder, glob or list of those, or a built-in corpus: nltk, quick, text8 or wikitext103.
corpus: nltk

min_count: 10 # minimum frequency of a vocabulary word
window: 5 # context words on each side
dimensions: 100 # the paper uses 300
seed: 0 # `seeds: [0, 1, 2]` repeats the study, so that verdicts do not depend on a single seed
# sweep: {window: [2, 5, 10]} # runs the study for each value; see docs/tutorials/sweep.md

sources: [raw, log, ppmi]
targets: [sgns, cbow, glove] # you can also list svd, or the path to a vector file

counts:
  unit_rows: false # true L2-normalises each source row; the paper does not

training:
  backend: packages # gensim and glove-python; native (built in) is several times faster
  glove_backend: auto # follows backend, but is native where glove-python cannot be installed
  reproducible: true # false trains the packages on several threads, so results vary between runs

fit:
  l2: [1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6] # the paper's grid, tuned on validation words
  passes: [1, 2, 4, 8, 16, 32, 64]
  published: false # true takes each pair's l2 and passes from the paper's Table 1
  curve_passes: 512 # length of the learning curves (Figures 2 to 7); 64 cuts run time by a third

benchmarks: [all] # names, or paths to your own word similarity and analogy files
wordnet: true # break errors down by part of speech and number of senses

levy:
  full_grid: false # true runs every combination; preview the jobs with `./run -n levy`
