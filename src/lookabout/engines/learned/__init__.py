"""DINOv2 patch tokens: strong on streets and other 3D scenes."""
