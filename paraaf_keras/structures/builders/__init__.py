"""From each kind of structure file to a `Structure`."""
