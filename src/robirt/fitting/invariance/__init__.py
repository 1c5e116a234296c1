"""Whether items may keep common parameters: between groups, or against given anchors."""
