-- Any of paper B's tables.
SELECT
    method, accuracy, yes_no, number, other, ci_low, ci_high, seeds, paper_accuracy, captioned,
    versus, difference, difference_low, difference_high, threshold, oracle, development_accuracy,
    experiment, trained_as, dense_captions, filter_captions, teacher_captions, appended_captions,
    interval_note, oracle_note, paper_note
FROM results
WHERE list_contains(tables, getvariable('name'))
ORDER BY position
