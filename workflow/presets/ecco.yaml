# ECCO-TCP: 67 million tokens of eighteenth-century books, from the Text Creation Partnership (CC0).
#   git clone --depth 1 https://github.com/Early-Modern-OCR/TCP-ECCO-texts
# If the clone is elsewhere, add --config 'corpus=/path/to/TCP-ECCO-texts/K*.txt'.
corpus: TCP-ECCO-texts/K*.txt  # the clone's other files are duplicates
name: ecco
min_count: 20
threads: 32
training:
  backend: native
