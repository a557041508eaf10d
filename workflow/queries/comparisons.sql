-- Paired differences in accuracy between an experiment and each that its `versus` names, over the
-- seeds that both have.
WITH rivals AS (
    SELECT experiment, unnest(versus) AS rival FROM experiments
),
accuracies AS (
    SELECT experiment, seed, 100 * avg(score) AS accuracy FROM predictions GROUP BY ALL
),
differences AS (
    SELECT
        rivals.experiment,
        rival,
        avg(ours.accuracy - theirs.accuracy) AS difference,
        count(DISTINCT ours.seed) AS seeds
    FROM rivals
    JOIN accuracies AS ours USING (experiment)
    JOIN accuracies AS theirs ON theirs.experiment = rival AND theirs.seed = ours.seed
    GROUP BY ALL
),
intervals AS (
    SELECT
        differences.*,
        quantile_cont(ours.accuracy - theirs.accuracy, [0.025, 0.975]) AS bounds
    FROM differences
    JOIN resamples AS ours USING (experiment, seeds)
    JOIN resamples AS theirs
        ON (theirs.experiment, theirs.seeds, theirs.resample) = (rival, ours.seeds, ours.resample)
    GROUP BY ALL
)
SELECT
    own.method,
    other.method AS versus,
    round(difference, 2) AS difference,
    round(bounds[1], 2) AS ci_low,
    round(bounds[2], 2) AS ci_high,
    seeds
FROM intervals
JOIN experiments AS own USING (experiment)
JOIN experiments AS other ON other.experiment = rival
ORDER BY own.position, other.position
