"""The search's answer as findings, an ablation table, doubts and a page."""
