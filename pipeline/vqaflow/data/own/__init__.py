"""The user's own data: tables of questions, and the images that they name."""
