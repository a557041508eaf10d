-- Every generated pair, with the filter's scores and verdict.
SELECT * FROM parts
