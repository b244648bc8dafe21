"""From a signature to a packet and back. Sees vectors and context, never pixels."""
