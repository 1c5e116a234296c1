"""From a table or an array to checked `Responses`."""
