"""What is stored beside the target: layout, journal, locks and operator notes."""
