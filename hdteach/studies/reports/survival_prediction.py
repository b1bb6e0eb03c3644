REPORTS: dict = {}
