-- What became of each source's pairs, summed over seeds. The rate is a share of the sound pairs.
SELECT
    source,
    answer_type,
    count(*) AS pairs,
    count(*) FILTER (flaw = 'malformed') AS malformed,
    count(*) FILTER (flaw = 'duplicate') AS duplicate,
    count(*) FILTER (labels.kept) AS kept,
    round(avg(labels.kept::INTEGER) FILTER (flaw IS NULL), 2) AS keep_rate,
    round(min(similarity::DOUBLE) FILTER (labels.kept), 2) AS lowest_similarity,
    round(min(confidence::DOUBLE) FILTER (labels.kept), 2) AS lowest_confidence
FROM pseudo_labels AS labels
GROUP BY ALL
ORDER BY ALL
