"""Evidence about unlanded work, its assessment, and clean-up."""
