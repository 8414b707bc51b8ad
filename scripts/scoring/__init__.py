"""Has a real model do small tasks through ash, and checks the files."""
