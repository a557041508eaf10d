-- Every model's training curves.
SELECT * FROM parts
