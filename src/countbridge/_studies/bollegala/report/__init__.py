"""The first study's figures and text. They draw the tables and fit nothing."""
