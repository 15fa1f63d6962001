"""What a builder leaves. Nothing is dropped in silence, and nothing is committed that a careful person would not."""
