"""``hdteach challenge``: a different data set for each student, with a truth that stays hidden."""
