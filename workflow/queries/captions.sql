-- The captions of every source that the run uses.
SELECT * FROM parts
