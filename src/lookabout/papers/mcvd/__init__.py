"""The Multiple-channel Coding based compact Visual Descriptor."""
