"""The back ends, behind one small interface."""
