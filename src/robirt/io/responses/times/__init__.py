"""Response times: their columns, their unit, and each answer's share."""
