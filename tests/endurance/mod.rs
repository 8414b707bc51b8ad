//! Abuse that the daemon must outlive.
