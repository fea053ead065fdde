"""Models, training, leave-one-subject-out and scores."""
