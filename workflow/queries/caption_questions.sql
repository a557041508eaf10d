-- Every question that the rules made from a caption of a training image, before thinning.
SELECT * FROM parts
