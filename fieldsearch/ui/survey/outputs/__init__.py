"""What a survey comes to: the summary with its plots, and the exports."""
