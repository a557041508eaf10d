-- Paper A's Table 1, or the ablation of our recipe.
SELECT
    method, accuracy, yes_no, number, other, ci_low, ci_high, seeds, paper_accuracy, gap_closed,
    versus, difference, difference_low, difference_high,
    experiment, pseudo_labels, dense_captions, filter_captions, teacher_captions, appended_captions,
    interval_note, oracle_note, paper_note
FROM results
WHERE list_contains(tables, getvariable('name'))
ORDER BY position
