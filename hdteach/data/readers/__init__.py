"""The readers of users' own files. `reading` calls the rest."""
