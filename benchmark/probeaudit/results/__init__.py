"""Records, and the results.json that stores them."""
