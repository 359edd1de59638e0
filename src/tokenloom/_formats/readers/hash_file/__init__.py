"""cuDF's hash file: its table, the text that holds the table, and the reader."""
