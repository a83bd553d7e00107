"""One HTML file or workbook on a model, or on several."""
