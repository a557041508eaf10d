-- Each validation question's caption. Total similarity reads the true answer: it is an oracle.
SELECT question_id, image_id, question, caption, question_similarity, oracle_similarity FROM matched
