"""Any global-descriptor network that the operator brings as an ONNX file."""
