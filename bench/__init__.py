"""`make bench`. Agent and gate time is simulated by sleeping; everything else is real."""
