"""Measuring the pipeline on labelled recordings, comparing profiles and tuning them."""
