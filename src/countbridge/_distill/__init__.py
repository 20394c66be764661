"""Static sentence encoders: linear maps from token counts to sentence embeddings."""
