"""One pure function for each library: its arrays or text in, an ensemble out."""
