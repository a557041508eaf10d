-- Every human question, with its split.
SELECT * FROM parts ORDER BY question_id
