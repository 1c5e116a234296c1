"""What the user declares about the columns, in ``--scales`` or in other options."""
