"""The data with every step and setting of the user, and the file that stores them."""
