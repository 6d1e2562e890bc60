"""Recipes that write a model's folder. Each export runs in a process of its own."""
