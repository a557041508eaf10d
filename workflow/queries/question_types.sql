-- Accuracy by the opening words of a question, averaged over seeds.
SELECT
    method,
    experiment,
    question_type,
    count(DISTINCT question_id) AS questions,
    round(100 * avg(score), 2) AS accuracy
FROM predictions JOIN questions USING (question_id) JOIN experiments USING (experiment)
GROUP BY position, method, experiment, question_type
ORDER BY position, questions DESC, question_type
