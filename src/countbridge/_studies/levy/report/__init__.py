"""The second study's figure and text. They draw the tables and fit nothing."""
