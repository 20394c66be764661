# yaml-language-server: $schema=workflow/schemas/config.schema.json
# Every key is explained in docs/reference/config.md. Presets are in workflow/presets/.

# Your own text: a file, a folder, a glob or a list of them. Or nltk, quick, text8, wikitext103.
corpus: nltk

min_count: 10 # rarer words get no vector
window: 5 # words on each side
dimensions: 100 # the paper has 300
seed: 0 # `seeds: [0, 1, 2]` repeats the study, so that no verdict rests on one seed's luck
# sweep: {window: [2, 5, 10]} # runs the study for each value; see docs/tutorials/sweep.md

sources: [raw, log, ppmi]
targets: [sgns, cbow, glove] # svd is a target too, and so is the path of a file of vectors

counts:
  unit_rows: false # true scales each source row to length 1; the paper does not

training:
  backend: packages # gensim and glove-python; native is our own, and several times as fast
  glove_backend: auto # as backend says, but native where glove-python does not install
  reproducible: true # false lets the packages train on all cores, and gives up identical results

fit:
  l2: [1.0e-2, 1.0e-3, 1.0e-4, 1.0e-5, 1.0e-6] # the paper's grid, chosen on validation words
  passes: [1, 2, 4, 8, 16, 32, 64]
  published: false # true takes each pair's l2 and passes from the paper's Table 1
  curve_passes: 512 # how far Figures 2 to 7 go; 64 saves a third of the time

benchmarks: [all] # names, or paths of your own pair and analogy files
wordnet: true # errors by part of speech and number of senses

levy:
  full_grid: false # true runs every combination; see its size first with `./run -n levy`
