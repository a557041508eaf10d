-- Every experiment. Each seed answers the same questions, so a plain mean is the mean over seeds.
WITH accuracies AS (
    SELECT
        experiment,
        100 * avg(score) AS accuracy,
        100 * avg(score) FILTER (answer_type = 'yes/no') AS yes_no,
        100 * avg(score) FILTER (answer_type = 'number') AS number,
        100 * avg(score) FILTER (answer_type = 'other') AS other,
        100 * count(caption) / count(*) AS captioned,
        count(DISTINCT seed) AS seeds
    FROM predictions JOIN questions USING (question_id)
    GROUP BY experiment
),
intervals AS (
    SELECT experiment, seeds, quantile_cont(accuracy, [0.025, 0.975]) AS bounds
    FROM resamples
    GROUP BY ALL
),
trainings AS (
    SELECT
        experiment,
        avg(value) FILTER (metric = 'pseudo_labels')::BIGINT AS pseudo_labels,
        avg(value) FILTER (metric = 'final_development_accuracy') AS development_accuracy
    FROM (SELECT DISTINCT experiment, seed FROM predictions) AS runs
    JOIN experiments USING (experiment)
    JOIN curves ON curves.model = trained_as AND curves.seed = runs.seed
    GROUP BY experiment
),
-- A row's difference is from the first experiment that its `versus` names.
paired AS (
    SELECT
        own.experiment,
        comparisons.versus,
        difference,
        ci_low AS difference_low,
        ci_high AS difference_high
    FROM experiments AS own
    JOIN experiments AS rival ON rival.experiment = own.versus[1]
    JOIN comparisons ON (comparisons.method, comparisons.versus) = (own.method, rival.method)
),
-- Whether the data is all of VQA v2, split as in either paper, as near as whole images allow.
sizes AS (
    SELECT
        count(*) = 658111 AS whole,
        count(*) FILTER (split = 'validation') AS scored,
        abs(scored - 53171) < 150
            AND abs(count(*) FILTER (split IN ('labelled', 'development')) - 30000) < 150 AS as_in_a,
        scored = 214354 AS as_in_b
    FROM questions
),
gap AS (
    SELECT
        any_value(accuracy) FILTER (experiment = 'minimum_set') AS minimum,
        any_value(accuracy) FILTER (experiment = 'upper_bound') AS upper
    FROM accuracies
)
SELECT
    experiments.* EXCLUDE (versus),
    round(accuracy, 2) AS accuracy,
    round(yes_no, 2) AS yes_no,
    round(number, 2) AS number,
    round(other, 2) AS other,
    round(bounds[1], 2) AS ci_low,
    round(bounds[2], 2) AS ci_high,
    seeds,
    paired.versus,
    difference,
    difference_low,
    difference_high,
    if(upper > minimum, round((accuracy - minimum) / (upper - minimum), 2), NULL) AS gap_closed,
    pseudo_labels,
    -- GQRC reads captions of its own, which are not appended.
    if(model = 'gqrc' AND appended_captions IS NULL, NULL, round(captioned, 2)) AS captioned,
    round(development_accuracy, 2) AS development_accuracy,
    if(
        seeds = 1,
        'with one seed only images are resampled, which leaves out the noise of training',
        'seeds and images are resampled'
    ) AS interval_note,
    if(oracle, 'total similarity reads the true answer, so no user can reach its figure', NULL)
        AS oracle_note,
    -- The papers' models read bottom-up features, which no extractor here gives.
    if(
        paper_accuracy IS NULL OR imported_features AND whole AND if(model = 'butd', as_in_a, as_in_b),
        NULL,
        'not comparable, as the data or the features differ'
    ) AS paper_note
FROM experiments
JOIN accuracies USING (experiment)
JOIN intervals USING (experiment, seeds)
JOIN trainings USING (experiment)
LEFT JOIN paired USING (experiment)
CROSS JOIN gap
CROSS JOIN sizes
ORDER BY position
