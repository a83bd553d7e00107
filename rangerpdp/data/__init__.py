"""Users' tables as numbers: columns, rows and grids."""
