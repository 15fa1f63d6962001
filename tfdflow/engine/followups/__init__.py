"""What the host does in answer to events."""
