-- Means over seeds, on samples of one size. Novel questions are a percentage.
SELECT
    source,
    round(avg(novel_questions), 2) AS novel_questions,
    avg(unique_ngrams)::BIGINT AS unique_ngrams,
    round(avg(self_bleu), 2) AS self_bleu,
    any_value(questions) AS sample_size
FROM diversity_by_seed
GROUP BY source
ORDER BY source
