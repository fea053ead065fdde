"""One module for each rule of the workflow. Its `run` reads, calls the library, and writes."""
