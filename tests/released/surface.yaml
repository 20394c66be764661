# All that is public. Add names to it; change or remove one only with a step in CHANGELOG.md.

calls:
  Space: (words, vectors)
  Space.components: (self, n=None, seed=0, *, top=10)
  Space.from_gensim: (keyed_vectors)
  Space.neighbours: (self, word, top=10, *, among=None)
  Space.to_gensim: (self)
  Bridge.components: (self, n=None, seed=0, *, top=10)
  Bridge.explain: (self, *, dimension=None, word=None, context=None, top=10, corpus=None, **text)
  Bridge.induce: >-
    (self, corpus, words=None, *, min_count=1, extend=None, spelling=True,
    min_expected_cosine=None, threads=None, **text)
  Bridge.save: (self, folder)
  Bridge.plot: (self)
  StaticEncoder.encode: (self, texts)
  StaticEncoder.explain: (self, text, other)
  StaticEncoder.plot: (self)
  StaticEncoder.plot_explanation: (self, text, other)
  StaticEncoder.save: (self, folder)
  TextVectorizer: (vectors, *, pretrained=None, tokenized=False, social=False)
  align: (source, target, dictionary=None, *, extend=False, seed=0, threads=None)
  compare: (a, b, *, seed=0, threads=None)
  contrast: >-
    (corpus, *, by, words=None, vectors=None, control=None, unit=None, as_groups=None,
    as_number=None, missing=None, reference=None, all_pairs=False, within=None, metadata=None,
    near=None, axis=None, word_sets=None, exclude=None, window=10, periods=None, min_count=10,
    seed=0, threads=None, **text)
  count: (corpus, *, window=5, min_count=5, threads=None, **text)
  distill: >-
    (corpus, encoder=None, *, embeddings=None, tokenizer=None, dim=None, checkpoint=None, seed=0,
    threads=None, **text)
  evaluate: (vectors, benchmarks=None, *, data_dir=None, threads=None, skip_bad_rows=False)
  fit: (corpus, vectors, *, recipe='best', spelling=True, seed=0, threads=None, **text)
  load: (folder)
  read_vectors: (path, *, skip_bad_rows=False, encoding=None, words=None)
  solve: (S, T, l2=None, *, solver=None, passes=None, seed=0, threads=None, tolerance=0.0001)
  tokenize: (text, *, social=False)
  train: (corpus, model='sgns', dimensions=100, *, window=5, min_count=5, seed=0, **options)
  write_vectors: (space, path, *, format=None)

# Classes of results, which users receive and do not construct.
result_classes: Alignment Comparison Components Contrast Induced WordVectors

exceptions:
  CountbridgeError: ValueError
  CountbridgeWarning: UserWarning

# Each is evaluated, and gives a table with these columns, or else anything.
results:
  cb.__version__:
  space.words, space.vectors, space["w0"], "w0" in space, len(space):
  bridge.quality: occurrences words cosine cosine_of_mean mrr median_rank
  bridge.induce(text, ["w0"]).table: word occurrences evidence expected_cosine nearest kept
  bridge.induce(text, ["w0"]).coverage:
  space.neighbours("w0"): word cosine
  bridge.induce(text, ["w0"], format="text", encoding="utf-8", tokenized=True).vectors:
  bridge.induce(text, ["w0"], join_lines=True, field=None, column=1).words:
  bridge.explain(dimension=0): direction context count weight influence
  bridge.explain(word="w0"): part context value contribution share vector
  bridge.explain(context="w0"): dimension weight share
  cb.evaluate(space, pairs): benchmark metric score covered total note
  comparison.shared:
  comparison.summary: direction method r2 cosine median_rank top1 top10 words
  comparison.words: direction word cosine neighbour_rank procrustes_cosine shuffled_cosine
  comparison.worst(n=20): direction word cosine neighbour_rank
  comparison.likely_contexts(vector="w0", n=10): context column value
  contrast.table: >-
    word term distance low high change p q occurrences units note ordinary excess_p excess_q
  contrast.neighbours("w0", top=10): word group kind rank neighbour cosine margin
  contrast.passages("w0", top=3): word group rank margin file line passage
  contrast.similarity("w0", ["w1"]): >-
    word group concept cosine low high difference p q difference_low difference_high reference
    units note concept_occurrences ordinary excess_p excess_q
  contrast.axis("w0", ["w1"], ["w2"]): >-
    word group score low high difference p q difference_low difference_high reference units note
    axis ordinary excess_p excess_q
  contrast.copies: file line group original_file original_line original_group
  contrast.vectors("w0", level="group").table: key group units uses
  contrast.vectors("w0", level="use").to_frame(): key group unit file line
  contrast.space.words:
  contrast.save, contrast.timeline:
  contrast.plot, comparison.plot, bridge.induce(text, ["w0"]).plot:
  cb.align(space, space).quality: method chosen top1 top10 median_rank cosine words top1_csls
  cb.align(space, space).translate(["w0"], top=5): word rank translation score
  space.components().table: component rank word loading
  space.components().space.words:
  "[getattr(cb.align(space, space), each) for each in 'space transform method pairs plot'.split()]":

# CORPUS stands for these. After = come a flag's choices.
corpus_flags: >-
  --corpus --corpus-format=auto,text,vertical,conllu,jsonl,csv --encoding --tokenized --join-lines
  --field --column --social --strip-markup --skip-bad-bytes

commands:
  align: >-
    SOURCE TARGET --dictionary --extend --out --format=text,binary,glove,csv --seed --skip-bad-rows
    --vectors-encoding --vectors-words --threads --translate --top
  count: CORPUS --out --window --min-count --threads --memory
  train: >-
    CORPUS --model=sgns,cbow,glove,svd --out --format=text,binary,glove,csv --dim --epochs --window
    --min-count --seed --threads --backend=gensim,glove-python,native --glove-python
    --dyn=none,with --sub=none,dirty,clean --sub-threshold --del=none,with --neg --cds --wc=w,w+c --eig
    --nrm=none,row,col,both
  fit: >-
    CORPUS --vectors --out --recipe=best,paper --no-spelling --seed --skip-bad-rows --threads
    --vectors-encoding --vectors-words
  induce: >-
    MAP CORPUS --words --new-words --min-count --out --extend --format=text,binary,glove,csv
    --skip-bad-rows --threads --vectors-encoding --vectors-words --no-spelling
    --min-expected-cosine
  neighbours: >-
    VECTORS --word --top --among --json --skip-bad-rows --vectors-encoding --vectors-words
  explain: >-
    MAP CORPUS --components --dimension --word --context --texts --top --json --heatmap --seed
    --skip-bad-rows --vectors-encoding --vectors-words
  distill: CORPUS --encoder --embeddings --tokenizer --dim --out --seed --threads
  compare: >-
    VECTORS_A VECTORS_B --out --json --skip-bad-rows --seed --threads --vectors-encoding
    --vectors-words
  contrast: >-
    CORPUS --by --control --unit --out --word --words --all-words --min-count --vectors --map --seed
    --threads --skip-bad-rows --vectors-encoding --vectors-words --as-groups --as-number --missing
    --metadata --reference --all-pairs --within --near --axis --window --periods
    --export=group,unit,use --word-sets --exclude
  evaluate: >-
    VECTORS --benchmarks --data-dir --json --skip-bad-rows --threads --vectors-encoding
    --vectors-words
  init: DIR

# Every key, at a value that is not its default.
config:
  corpus: [tiny.txt]
  name: every_key
  text: {format: csv, encoding: cp1252, tokenized: true, join_lines: true, field: body, column: 2,
    social: true, strip_markup: true, skip_bad_bytes: true}
  corpus_share: 0.5
  min_count: 2
  window: 3
  dimensions: 8
  seed: 1
  seeds: [1, 2]
  threads: 2
  sources: [ppmi, log, raw]
  targets: [svd, glove, cbow, sgns]
  counts:
    {dyn: linear, sub: clean, sub_threshold: 0.1, del: true, cds: 0.75, neg: 2, unit_rows: true,
     shards: 2, memory: 1GB}
  training: {backend: native, epochs: 2, glove_backend: native, reproducible: false}
  fit:
    {l2: [0.1], passes: [3], curve_passes: 2, tuning_columns: 4, validation_words: 5,
     test_words: 6, further_words: 7, shards: 3, exact: false}
  benchmarks: [ws, pairs.txt]
  require_benchmarks: true
  wordnet: false
  groups: {a: [w1], b: [w2]}
  group_figures: [[b, a]]
  levy:
    methods: [svd, ppmi]
    vary: [win]
    full_grid: true
    extra:
      - {method: svd, win: 3, dyn: none, sub: clean, del: none, neg: 2, cds: 0.5, wc: w+c,
         eig: 0.25, nrm: both}
    sub_threshold: 0.1
    sgns_epochs: 1
    sgns_step: 0.05
    glove_epochs: 2
    part: 0.5
    map_columns: 2

presets: ecco paper quick text8 wikitext103
profiles: default slurm cluster-generic

# Every file in the archives of data/ is a target too.
rules: >-
  all levy prepare nltk_corpus quick_corpus tokenize vocabulary accept_corpus split count_shard
  merge_counts weigh train_sgns train_cbow train_svd train_glove glove_python_problem glove_python
  tune fit_shard join_shards fit_exact save_map benchmark_sets
  errors error_tables score_original score_predicted score_table wordnet word_tables group_tables
  claims environment provenance report levy_score levy_tables levy_map levy_map_tables
  levy_provenance levy_report beyond sample_corpus run_report sweep_tables
  sweep_report download_corpus download_benchmarks figures

# Under results/{corpus}/.
tables:
  vocab.tsv: word count rank
  split.tsv: word split in_benchmark
  pairs/log/sgns/errors.tsv: word split neighbour_rank sgd exact rand zero mean
  pairs/log/sgns/tuning/in_sample.tsv: l2 passes rmse chosen
  levy/maps/ppmi-baseline.tsv: word split target l2 error mean_error
  tables/availability.tsv: benchmark available note
  tables/benchmarks.tsv: >-
    source target setting passes chosen benchmark metric score covered total low high delta
    delta_low delta_high p
  tables/claims.tsv: claim published measured verdict rule id
  tables/corpus.tsv: tokens words least_count median_count train validation test held_out wordnet
  tables/group_rows.tsv: figure source target group word position dimension weight unit_weight
  tables/group_tests.tsv: source target group words listed cosine chance chance_high p
  tables/hyperparameters.tsv: source target l2 passes exact_l2 exact_residual
  tables/levy.tsv: >-
    method win dyn sub del neg cds wc eig nrm benchmark metric score covered total low high
  tables/levy_best.tsv: >-
    method win benchmark metric baseline score low high gain gain_low gain_high candidates
    setting_1 setting_2 published
  tables/levy_claims.tsv: claim published measured verdict difference low high rule
  tables/levy_corpus.tsv: >-
    method win part benchmark metric part_score whole_score gain gain_low gain_high published
    published_large
  tables/levy_effects.tsv: method hyperparameter value baseline benchmark metric change low high
  tables/levy_eig.tsv: win eig score low high published
  tables/levy_maps.tsv: >-
    target source win dyn sub del neg cds l2 validation_rmse rmse low high r2 words
  tables/levy_shift.tsv: negatives shift rmse excess low high verdict overall
  tables/levy_sources.tsv: target hyperparameter best change low high
  tables/outliers.tsv: source target word rank error share median_error
  tables/paired.tsv: target source method rival_source rival_method words difference low high p
  tables/polysemy.tsv: source target split words rho low high
  tables/pos.tsv: source target pos words rmse rmse_low rmse_high rmse_per_dim
  tables/pos_anova.tsv: source target words f df_between df_within p eta2 p_holm
  tables/ranks.tsv: source target split band up_to words median_rank top1 top100
  tables/rmse.tsv: source target method split rmse rmse_low rmse_high rmse_per_dim r2 words
  tables/rmse_unit.tsv: source target method split rmse rmse_low rmse_high rmse_per_dim r2 words
  tables/tuning.tsv: source target l2 passes rmse
  tables/word_profile.tsv: rank error neighbour_rank senses words
  tables/words.tsv: word rank count split error neighbour_rank pos senses
