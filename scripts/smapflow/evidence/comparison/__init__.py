"""What differs between two simulations, from pairing their atoms to the verdict."""
