"""How well a recognizer works, and why: metrics, cross-validation, tuning, plots and reports."""
