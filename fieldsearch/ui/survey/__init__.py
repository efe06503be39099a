"""A camera-trap survey in the window: species, identifying, stations, summary and exports."""
