"""What commands, routes and the Python API share: options, input, output."""
