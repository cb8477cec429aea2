"""What a gateway runs: ONNX files in, verdicts out."""
