-- The two rows that depend on the data and the features alone, beside their published figures.
SELECT
    method,
    accuracy,
    paper_accuracy,
    round(accuracy - paper_accuracy, 2) AS difference,
    abs(round(accuracy - paper_accuracy, 2)) > 1 AS flagged,
    paper_note
FROM results
WHERE experiment IN ('upper_bound', 'mcan') AND paper_accuracy IS NOT NULL
ORDER BY position
