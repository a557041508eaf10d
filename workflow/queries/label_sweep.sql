-- Accuracy by the number of human labels. Differences are between rows with equally many.
SELECT
    labels, series AS method, accuracy, yes_no, number, other, ci_low, ci_high, seeds,
    versus, difference, difference_low, difference_high, experiment, pseudo_labels, interval_note
FROM results
WHERE list_contains(tables, 'label_sweep')
ORDER BY labels, position
