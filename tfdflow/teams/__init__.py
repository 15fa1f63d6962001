"""Teams under `.tfd/`: reading them, proposing one for confirmation, and recording what it did."""
