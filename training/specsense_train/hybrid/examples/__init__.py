"""An example of how to train a network of hybrid layers. studies/hybrid applies it to three tasks."""
