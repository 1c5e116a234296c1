"""Simulation studies: how the methods and the screen fare on a given test."""
