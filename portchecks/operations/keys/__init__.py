"""Whether each process holds the keys that the stored secrets and the other processes need."""
