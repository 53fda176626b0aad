"""How a student's function is tried, judged and answered."""
