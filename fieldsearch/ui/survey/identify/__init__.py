"""Naming what photos and events show: the bar, its keys, and what they save."""
