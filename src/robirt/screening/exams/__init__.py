"""Statistical evidence from exams: unusual times, preknowledge and similar answers."""
