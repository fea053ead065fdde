"""What is published of a study, and what is kept out of it."""
