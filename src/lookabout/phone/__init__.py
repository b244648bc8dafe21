"""What travels to and from a phone: packets, and the files that they are made from."""
