"""Reproductions of published studies. No shipped model depends on them."""
