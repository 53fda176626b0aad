"""The course as files: building, copying, marking, linking and exporting the lessons."""
