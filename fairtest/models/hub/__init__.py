"""hf: models, from the Hugging Face Hub or a folder, run here with torch."""
