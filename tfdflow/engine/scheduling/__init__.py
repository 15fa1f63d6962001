"""What starts next, and with which agent."""
