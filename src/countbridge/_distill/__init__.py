"""Static sentence encoders: a linear map from token counts to sentence embeddings."""
