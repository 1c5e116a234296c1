"""Person-fit statistics, against the item model or against the group."""
