"""Maps from a corpus to pretrained vectors: fitting, storage, induction and explanation."""
