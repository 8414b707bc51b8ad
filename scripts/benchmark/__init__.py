"""Times ash beside its peers. Run it with scripts/bench."""
