"""What is worked out from the archive, on demand or by a job. One folder each."""
