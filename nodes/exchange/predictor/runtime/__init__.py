"""What only the predictor runs. It is written against our modules, and copied with what it needs of them."""
