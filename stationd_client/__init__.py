"""What a coordinator imports."""
