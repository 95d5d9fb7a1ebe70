"""Tables, figures and pages, drawn from records alone."""

SIGNATURE = "<!-- Drawn by probeaudit from results.json. Edits here are overwritten. -->"
