"""Real data sets, simulators, and the reading and writing of users' files."""
