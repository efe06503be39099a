"""Writing a survey as a Camtrap DP package."""
