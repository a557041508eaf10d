"""Question-answer pairs, in the formats of other tools."""

from typing import Literal

Format = Literal["csv", "json", "jsonl", "parquet", "vqa", "llava", "messages"]
Labels = Literal["pseudo", "human", "all"]
Split = Literal["train", "development", "validation", "all"]
