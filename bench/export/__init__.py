"""Recipes that write a model's folder. Only this package imports PyTorch, and it runs in a process of its own."""
