"""GNU Radio blocks, each in a module of the same name. They only adapt ports and tags."""
