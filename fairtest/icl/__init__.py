"""Few-shot prompts: their design, their wording and the parsing of their answers."""
